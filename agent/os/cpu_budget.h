/* A bound on work whose amount a job decides: a quarter of a second of CPU time at once, and a
 * quarter of the time in the long run. Zero-initialise one to start. */
#pragma once

#include "common/clock.h"

#include <stdbool.h>

#define CPU_BUDGET_REST_PER_WORK 4

struct cpu_budget {
    uint64_t rested_at; /* when all the work so far will have been made up for */
    uint64_t began;     /* in this thread's CPU time */
};

/* Returns whether there is some left. If so, call cpu_budget_end after the work. */
static inline bool cpu_budget_begin(struct cpu_budget *budget)
{
    if (budget->rested_at > clock_now() + SECOND)
        return false;
    budget->began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

static inline void cpu_budget_end(struct cpu_budget *budget)
{
    uint64_t now = clock_now(), work = clock_read(CLOCK_THREAD_CPUTIME_ID) - budget->began;
    budget->rested_at =
        (budget->rested_at > now ? budget->rested_at : now) + work * CPU_BUDGET_REST_PER_WORK;
}
