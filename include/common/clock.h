/* Clocks in nanoseconds. All times in samples and rings are those of clock_now. */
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

/* The host's monotonic clock, which BPF and perf use too. In a time namespace it is not the clock
 * that system calls go by, so give those a length of time, never a deadline. */
uint64_t clock_now(void);
