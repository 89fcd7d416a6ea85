/* The ranks of which there is no data. A rank is silent if it was recorded, but its source stops
 * well before the window ends. It is missing if no process has ever had its number. */
#pragma once

#include "viewer/analysis/analysis.h"
#include "viewer/names/process_set.h"

struct absent_ranks {
    struct process_set silent; /* only those that pass the filter */
    uint64_t silence;          /* the shortest of theirs */
    struct rank_ranges missing;
};

struct absent_ranks absent_ranks_of(const struct analysis *analysis);
void absent_ranks_deinit(struct absent_ranks *absent);

/* How long before the window's end a living thread's source stops; zero if it is merely late. */
uint64_t thread_silence(const struct analysis *analysis, uint32_t thread);
