/* What an analysis shows, laid out in time. */
#pragma once

#include "viewer/analysis/analysis.h"

struct interval {
    uint32_t thread, node;
    struct activity activity;
    uint64_t start, duration;
};

/* Visits what is shown, thread by thread and in time order. A thread's intervals never overlap.
 * Each keeps its whole duration, so one that would overlap starts a little late; and within a
 * coarsened step the order means nothing. */
void intervals_visit(struct analysis *analysis,
                     void (*visit)(void *context, const struct interval *), void *context);
