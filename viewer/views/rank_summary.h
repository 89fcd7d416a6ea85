/* What heads the `stacks` view of many ranks: where their main threads are, the odd ones first.
 * Zero-initialise one to start. */
#pragma once

#include "viewer/verdict/rank_locations.h"

struct rank_summary {
    struct rank_locations locations; /* none if there are too few ranks to need it */
    struct buffer absences[2];       /* a line each, unless empty */
};

/* `threads` are all that the view shows. They are put in the order of their ranks' locations, and
 * otherwise keep theirs. */
void rank_summary_compute(struct rank_summary *summary, struct analysis *analysis,
                          uint32_t *threads, size_t count);
void rank_summary_deinit(struct rank_summary *summary);

/* "ranks 0-510, 512-1023 wait in all_reduce, at step (train.py:40)" */
void rank_location_add_text(const struct rank_location *location, struct analysis *analysis,
                            struct buffer *out);
