/* Sets of ranks in words: "ranks 0-510, 512-1023", "rank 511 on node63". All results are safe to
 * show. */
#pragma once

#include "common/buffer.h"
#include "viewer/model/profile.h"

#define ANY_WIDTH INT32_MAX

/* Ids of processes. Zero-initialise one to start. */
struct process_set {
    uint32_t *items;
    size_t count, capacity;
};

struct rank_range {
    int32_t first, last;
};

struct rank_ranges {
    struct rank_range *items;
    size_t count, capacity;
};

/* If the text is wider than `width`, the host is left out, and then the numbers become a count.
 * Returns whether all of it has fitted. */
bool process_set_add_text(const struct process_set *set, const struct profile *profile, int width,
                          struct buffer *out);
bool process_set_has_ranks(const struct process_set *set, const struct profile *profile);
/* Whether it names one process, or one rank. */
bool process_set_is_singular(const struct process_set *set, const struct profile *profile);
/* The host that all are on, or zero. */
uint32_t process_set_host(const struct process_set *set, const struct profile *profile);

/* The numbers that no process has, up to the job's size or else the highest rank; none while some
 * rank's number is unknown. The caller deinits them. */
struct rank_ranges ranks_missing(const struct profile *profile);
/* "rank 3", "ranks 0, 2, 4, 6 and 60 more" */
void rank_ranges_add_text(const struct rank_ranges *ranges, struct buffer *out);
