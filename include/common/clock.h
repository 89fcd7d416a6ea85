/* Clocks in nanoseconds. All times in samples and rings are CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND ((uint64_t)1000000)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

static inline uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}
