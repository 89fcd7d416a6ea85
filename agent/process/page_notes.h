/* What agent/pages/ keeps of a process from one watch of its page faults to the next, and whether
 * the process is worth one. Its readings are cut into stretches, and it is if the lowest of a
 * stretch has risen several times with no fall between. Short stretches find a plain leak soon, and
 * long ones a leak that is slow or hidden by churn. Zero-initialise the notes to start. */
#pragma once

#include "capture_pages.h"

#include <stdbool.h>
#include <stdint.h>

#define PAGE_NOTES_LENGTHS 3

struct size_floor {
    uint64_t since, lowest;      /* of this stretch */
    uint64_t level, level_since; /* the lowest of the last stretch that made a difference */
    uint32_t rises;              /* in a row */
};

struct page_notes {
    struct size_floor floors[PAGE_NOTES_LENGTHS];

    bool is_watched;
    uint64_t phase, rests_until;
    __u64 header_writers[PAGE_HEADER_WRITERS];
};

/* For each reading of the memory that the process has to itself. */
void page_notes_add_size(struct page_notes *notes, uint64_t size, uint64_t time);
bool page_notes_show_growth(const struct page_notes *notes);
