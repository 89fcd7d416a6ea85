/* A bound on work whose amount a job decides: a quarter of a second of CPU time at once, and a
 * quarter of the time in the long run. Zero-initialise one to start. */
#pragma once

#include "common/clock.h"

#include <stdbool.h>

#define ALLOWANCE_REST_PER_WORK 4

struct allowance {
    uint64_t rested_at; /* when all the work so far will have been made up for */
    uint64_t began;     /* in this thread's CPU time */
};

/* Returns whether there is some left. If so, call allowance_end after the work. */
static inline bool allowance_begin(struct allowance *allowance)
{
    if (allowance->rested_at > clock_now() + SECOND)
        return false;
    allowance->began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

static inline void allowance_end(struct allowance *allowance)
{
    uint64_t now = clock_now(), work = clock_read(CLOCK_THREAD_CPUTIME_ID) - allowance->began;
    allowance->rested_at =
        (allowance->rested_at > now ? allowance->rested_at : now) + work * ALLOWANCE_REST_PER_WORK;
}
