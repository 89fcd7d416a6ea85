/* Reads a thread's Python frames at the very tick of its clock. The kernel copies the native stack
 * then, but the agent wakes tens of microseconds later, when a brief operator is long over and the
 * Python frames no longer go with the copy.
 *
 * The time of the next tick follows from the clock's count. So for a thread whose frames have
 * lately come too late, the agent wakes a little ahead of the tick, and reads the frames over and
 * over until the sample is there. The thread stands still while the kernel takes it. A reading that
 * began before the kernel was done, and that a neighbour confirms, gives the sample's own frames.
 *
 * It costs the agent some 0.2 ms a tick, so it is done only where it is needed, and within a
 * budget. Zero-initialise both structs to start. */
#pragma once

#include "agent/poll/thread_clock.h"
#include "agent/python/walker.h"

#define TICK_READINGS 4

/* One thread's. */
struct tick_plan {
    unsigned ticks_left; /* that are to be watched */
    uint64_t due;        /* when to look next; zero for never */
    uint64_t expected;   /* the time of the tick, if the thread keeps its CPU */
    uint64_t count, counted_at;
    uint32_t carried; /* the weight of ticks that were skipped */
};

struct tick_watch {
    uint64_t lead;     /* how much earlier than the least we ask to be woken for a tick */
    uint64_t spent_to; /* the time up to which the budget is used */
    uint64_t began;    /* the last watch */
    size_t taken;      /* readings of that, of which the latest are kept */
    struct tick_reading {
        uint64_t ended;
        struct capture_sample sample;
    } readings[TICK_READINGS];
};

/* Where the frames are read from. */
struct tick_thread {
    struct python_walker *walker;
    const struct python_memory *memory;
    struct thread_states *states;
    const struct capture_slot *slot;
    struct thread_clock *clock;
};

/* Call it before the clock's ticks are taken. If one is about to come, it waits for that. */
void tick_watch_await(struct tick_watch *watch, struct tick_plan *plan,
                      const struct tick_thread *thread);

enum tick_outcome {
    TICK_CAUGHT,  /* the sample has got its Python frames */
    TICK_SKIPPED, /* its weight goes to the next */
    TICK_MISSED,
};

/* For each sample of the clock. */
enum tick_outcome tick_watch_claim(struct tick_watch *watch, struct tick_plan *plan,
                                   const struct thread_clock *clock, struct capture_sample *sample);

/* For each tick: whether its Python frames came in time for its native ones. */
void tick_plan_note_tick(struct tick_plan *plan, bool was_in_time);
/* Call it whenever the clock has begun a period. */
void tick_watch_plan(const struct tick_watch *watch, struct tick_plan *plan,
                     const struct thread_clock *clock);
