/* A stretch of monotonic time, in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct window {
    uint64_t from, to;
};

#define WINDOW_ALL ((struct window){0, UINT64_MAX})

static inline uint64_t least_of(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t most_of(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

/* `a - b`, or zero if that would be less. */
static inline uint64_t excess_of(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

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
    return excess_of(window.to, window.from);
}

/* Its length is zero if they do not meet. */
static inline struct window window_overlap(struct window a, struct window b)
{
    return (struct window){most_of(a.from, b.from), least_of(a.to, b.to)};
}
