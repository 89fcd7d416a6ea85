/* A perf event on one thread's CPU time, which any user may have on their own threads. At each tick
 * the kernel copies the thread's registers and stack. An ordinary user gets nothing of a tick that
 * falls within the kernel, so those are worked out from the count. Zero-initialise one to start. */
#pragma once

#include "capture.h"
#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define THREAD_CLOCK_STACK_MAX 65528   /* the most that the kernel allows */
#define TICK_IS_LATE (MILLISECOND / 4) /* after it is expected */

struct thread_clock {
    struct perf_event_mmap_page *buffer; /* NULL while it is closed */
    int fd;
    uint64_t period;
    uint64_t counted, last_tick, next_tick; /* in the thread's CPU time */
    uint64_t due;                           /* when to look for a missing tick; zero for never */
    unsigned ticks;
    uint32_t cpu;       /* of the last sample */
    uint64_t unsampled; /* the time of ticks that we came too late for */
};

enum tick_kind {
    TICK_NONE,
    TICK_SAMPLE,   /* the sample has its time, weight, registers and stack */
    TICK_UNSEEN,   /* it has its time and weight */
    TICK_NEW_CODE, /* the thread has mapped some, or run another program */
};

/* Whether this process may have such events at all. */
int thread_clock_check(struct error *error);

/* Fails when the limit on locked memory or descriptors has been reached. */
bool thread_clock_open(struct thread_clock *clock, pid_t tid, uint64_t period);
void thread_clock_close(struct thread_clock *clock);

/* The CPU time that it has counted. To ask interrupts the thread. */
uint64_t thread_clock_count(const struct thread_clock *clock);
bool thread_clock_has_records(const struct thread_clock *clock);

/* `stack` has room for THREAD_CLOCK_STACK_MAX bytes. */
enum tick_kind thread_clock_next(struct thread_clock *clock, uint64_t main_top,
                                 struct capture_sample *sample, uint8_t *stack);

/* Call it after the ticks. A fixed period could fall into step with the job. Returns whether
 * the clock has begun a new period. */
bool thread_clock_vary(struct thread_clock *clock, uint64_t mean_period, unsigned short random[3]);
