/* Every thread's time at one moment, before any choice of what to show. Zero-initialise one to
 * start. */
#pragma once

#include "viewer/names/names.h"

struct thread_summary {
    uint64_t by_state[RING_THREAD_GONE], total;
    uint64_t gil_wait, gil_held;
    bool is_parked;

    /* Where it is. A running thread's stack is that of its last sample. */
    bool is_known, is_older;
    struct activity activity;
    uint32_t node; /* or zero */
    uint64_t age;
};

struct snapshot {
    /* Open waits count up to the moment. Where the ring has wall time, each thread's samples are
     * scaled to the time that it ran. */
    ARRAY(struct profile_stack) stacks;
    /* The samples as they were taken. Scaling would lose the threads too brief to get one. */
    ARRAY(struct profile_stack) samples;
    ARRAY(struct thread_summary) threads; /* by the profile's ids */
};

void snapshot_take(struct snapshot *snapshot, const struct profile *profile, struct names *names,
                   bool has_waits, uint64_t now);
void snapshot_deinit(struct snapshot *snapshot);

static inline bool thread_is_main(const struct profile *profile, uint32_t thread)
{
    return profile->threads.items[thread].tid ==
           profile->processes.items[profile->threads.items[thread].process].pid;
}
