/* Every thread's time within a window, before any choice of what to show. Zero-initialise one to
 * start. */
#pragma once

#include "viewer/analysis/stack_merger.h"

struct thread_summary {
    uint64_t by_state[RING_THREAD_GONE], total;
    uint64_t gil_wait, gil_held;
    uint64_t other_gil_held;   /* the part that is of a subinterpreter's own GIL */
    uint64_t running, sampled; /* by the scheduler's clock, and by its samples */
    bool is_parked;

    bool is_absent; /* it had not begun, or had ended, in all of the window */

    /* Where it is at the window's end. A running thread's stack is that of its last sample. */
    bool is_known, is_older;
    bool is_lost; /* the history does not say */
    struct activity activity;
    uint32_t node; /* or zero */
    uint64_t age;
};

struct snapshot {
    /* Open waits count up to the moment. Where the ring has wall time, each thread's samples are
     * scaled to the time that it ran. */
    struct stack_list stacks;
    /* The samples as they were taken. Scaling would lose the threads too brief to get one. */
    struct stack_list samples;
    ARRAY(struct thread_summary) threads; /* by the profile's ids */
    ARRAY(uint8_t) idle_nodes;
    uint64_t thinnings; /* of the profile, when those were its nodes */
};

struct snapshot_source {
    const struct profile *profile;
    struct names *names;
    struct stack_merger *merger; /* NULL keeps every instruction apart */
    bool has_waits;
    uint64_t now; /* the time up to which the profile is whole */
};

void snapshot_take(struct snapshot *snapshot, const struct snapshot_source *source,
                   struct window window);
void snapshot_deinit(struct snapshot *snapshot);

/* The part of a thread's open wait that lies in a window with an end; it may weigh nothing. */
struct profile_stack snapshot_open_wait(const struct profile *profile, uint32_t thread,
                                        struct window window);
