/* What an analysis shows, laid out in time, one thread after another. A thread's intervals are in
 * time order and never overlap. Each keeps its whole duration, so one that would overlap starts a
 * little late. Within a coarsened step their order means nothing. */
#pragma once

#include "viewer/analysis/analysis.h"

struct interval {
    uint32_t node;
    struct activity activity;
    uint64_t start, duration;
};

/* Start with only `analysis` set. The caller deinits `list`. */
struct intervals {
    struct analysis *analysis;
    uint32_t thread;
    ARRAY(struct interval) list;
};

/* Moves on to the next thread that has any. Returns false after the last. */
bool intervals_next_thread(struct intervals *intervals);
