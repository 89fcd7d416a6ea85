/* A stretch of monotonic time, in nanoseconds. */
#pragma once

#include "common/minmax.h"

#include <stdbool.h>

struct window {
    uint64_t from, to;
};

#define WINDOW_ALL ((struct window){0, UINT64_MAX})

static inline double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* That share of an amount. Zero for a result that only a damaged ring could lead to. */
static inline uint64_t part_of(uint64_t amount, double share)
{
    double part = (double)amount * share + 0.5;
    return part < 0x1p63 ? (uint64_t)part : 0;
}

static inline bool window_is_all(struct window window)
{
    return !window.from && window.to == UINT64_MAX;
}

static inline uint64_t window_length(struct window window)
{
    return sub_sat(window.to, window.from);
}

/* Its length is zero if they do not meet. */
static inline struct window window_overlap(struct window a, struct window b)
{
    return (struct window){max_u64(a.from, b.from), min_u64(a.to, b.to)};
}
