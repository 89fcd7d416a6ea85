#include "common/alloc.h"

#include "common/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *or_exit(void *memory)
{
    if (!memory) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        exit(EXIT_FAILED);
    }
    return memory;
}

void *alloc_zeroed(size_t size)
{
    return or_exit(calloc(1, size ? size : 1));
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
    return or_exit(reallocarray(items, *capacity, item_size));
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
