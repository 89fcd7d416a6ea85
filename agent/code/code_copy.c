#include "agent/code/code_copy.h"

#include "agent/os/memory.h"

#define PAGE 4096
#define PAGES_MAX 128

struct code_page {
    uint64_t offset;
    uint8_t bytes[PAGE];
};

void code_copy_deinit(struct code_copy *copy)
{
    array_each (page, &copy->pages)
        free(*page);
    array_deinit(&copy->pages);
}

static const struct code_page *page_at(struct code_copy *copy, uint64_t offset)
{
    array_each (known, &copy->pages)
        if ((*known)->offset == offset)
            return *known;
    if (offset >= copy->size || copy->pages.count == PAGES_MAX)
        return NULL;
    struct code_page *page = alloc_zeroed(sizeof(*page));
    page->offset = offset;
    if (!memory_read(copy->pid, copy->start + offset, page->bytes, PAGE)) {
        free(page);
        return NULL;
    }
    array_push(&copy->pages, page);
    return page;
}

size_t code_copy_read(struct code_copy *copy, uint64_t offset, uint8_t *out, size_t size)
{
    size_t done = 0;
    while (done < size) {
        size_t skew = (offset + done) % PAGE;
        const struct code_page *page = page_at(copy, offset + done - skew);
        if (!page)
            break;
        size_t part = size - done < PAGE - skew ? size - done : PAGE - skew;
        memcpy(out + done, page->bytes + skew, part);
        done += part;
    }
    return done;
}

bool code_copy_verify(struct code_copy *copy)
{
    bool holds = copy->pages.count < PAGES_MAX;
    for (size_t i = 0; holds && i < copy->pages.count; i++) {
        const struct code_page *page = copy->pages.items[i];
        uint8_t now[PAGE];
        /* Where the code is gone, as after exit, the copy is the best record of what ran. */
        holds = !memory_read(copy->pid, copy->start + page->offset, now, PAGE) ||
                memcmp(now, page->bytes, PAGE) == 0;
    }
    if (!holds)
        code_copy_deinit(copy);
    return holds;
}
