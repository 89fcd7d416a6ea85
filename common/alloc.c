#include "common/alloc.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_FROM (4 << 20)

static bool prefers_huge_pages;

static void *or_exit(void *memory)
{
    if (!memory) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void alloc_prefer_huge_pages(void)
{
    prefers_huge_pages = true;
}

/* The advice covers all of the block's mapping, which could not be moved once it was split. */
static void *advised(void *memory, size_t size)
{
    if (prefers_huge_pages && size >= HUGE_FROM) {
        size_t into_page = (uintptr_t)memory % (size_t)getpagesize();
        madvise((char *)memory - into_page, into_page + malloc_usable_size(memory), MADV_HUGEPAGE);
    }
    return memory;
}

void *alloc_zeroed(size_t size)
{
    return advised(or_exit(calloc(1, size ? size : 1)), size);
}

void *alloc_copy(const void *bytes, size_t size)
{
    char *copy = or_exit(malloc(size + 1));
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

char *alloc_string(const char *text)
{
    return or_exit(strdup(text));
}

char *alloc_printf(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return or_exit(length < 0 ? NULL : text);
}

void *array_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t grown = *capacity + *capacity / 2 + 8;
    *capacity = grown > wanted ? grown : wanted;
    return advised(or_exit(reallocarray(items, *capacity, item_size)), *capacity * item_size);
}

void *array_extend(void *items, size_t *count, size_t *capacity, size_t wanted, size_t item_size)
{
    items = array_reserve(items, capacity, wanted, item_size);
    if (wanted > *count) {
        memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
        *count = wanted;
    }
    return items;
}

void *array_shrink(void *items, size_t *capacity, size_t count, size_t item_size)
{
    if (!count)
        return items;
    *capacity = count;
    return or_exit(reallocarray(items, count, item_size));
}

void free_indirect(void *pointer)
{
    free(*(void **)pointer);
}

void close_indirect(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

int ascending_u64(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}
