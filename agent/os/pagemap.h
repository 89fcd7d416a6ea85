/* Which pages of another process take memory, by /proc/PID/pagemap. Reading it touches no page. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct page_state {
    bool is_kept;      /* anonymous, and in memory or in swap */
    bool is_present;   /* in memory, so reading it causes no fault */
    bool is_exclusive; /* no other process maps it */
};

/* `fd` is the open file. What cannot be read counts as not there. */
struct page_state pagemap_page(int fd, uint64_t address);
/* How much of a range of whole pages is kept. Of a long one, evenly spread parts are read. */
uint64_t pagemap_kept_bytes(int fd, uint64_t address, uint64_t size);
