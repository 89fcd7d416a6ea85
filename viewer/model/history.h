/* When each thread's time was spent and each call was reported. At its bound the oldest part is
 * coarsened, and none of it is dropped. Zero-initialise one to start. */
#pragma once

#include "viewer/model/calls.h"

#define HISTORY_BYTES_MAX ((size_t)64 << 20)

enum track_kind {
    TRACK_SAMPLES,
    TRACK_WAITS,
    TRACK_ON_CPU, /* time on a CPU by the scheduler's clock; these have no stack */
    TRACK_KINDS
};

struct thread_history {
    struct track tracks[TRACK_KINDS];
};

struct history {
    ARRAY(struct thread_history) threads;
    struct call_log call_log;
    struct coarseness coarseness; /* zeros while everything has its own time */
    size_t events, stacks;
    size_t bytes_max;     /* zero: HISTORY_BYTES_MAX */
    size_t bytes_lowered; /* see the profile's */
    size_t bytes_left;    /* by the last coarsening */
};

void history_deinit(struct history *history);
/* Takes the new id for each old one. Threads that get the same id share their tracks. */
void history_renumber(struct history *history, const uint32_t *threads, const uint32_t *stacks);

static inline size_t history_bound(const struct history *history)
{
    return history->bytes_lowered ? history->bytes_lowered
           : history->bytes_max   ? history->bytes_max
                                  : HISTORY_BYTES_MAX;
}

static inline size_t history_bytes(const struct history *history)
{
    return history->events * sizeof(struct event) +
           history->call_log.entries.count * sizeof(struct call_entry);
}

/* With steps as long as the run, each stack still takes an event: the profile bounds those. */
static inline bool history_has_outgrown(const struct history *history)
{
    size_t most = history_bound(history);
    return history_bytes(history) > max_u64(most, history->bytes_left + most / 4);
}

/* Coarsens the older half. `known` is the time that it covers. */
void history_shrink(struct history *history, struct window known);

static inline void history_add(struct history *history, uint32_t thread, enum track_kind kind,
                               struct event event)
{
    if (!event.weight)
        return;
    if (thread >= history->threads.count)
        (void)array_reach(&history->threads, thread);
    history->stacks = max_u64(history->stacks, (size_t)event.stack + 1);
    history->events += track_add(&history->threads.items[thread].tracks[kind], event);
}

const struct track *history_track(const struct history *history, uint32_t thread,
                                  enum track_kind kind);
/* The least window around this one that does not cut a coarsened step. */
struct window history_widen(const struct history *history, struct window window);
/* The thread's time on a CPU by the scheduler's clock. */
uint64_t history_running(const struct history *history, uint32_t thread, struct window window);
/* The same for one of its runs. */
uint64_t history_cpu_within(const struct history *history, uint32_t thread, const struct event *run,
                            struct window window);
/* How much of a run lies in a window, where an even spread would put `by_time` there. One that
 * crosses an edge divides as its samples do, if it has any. */
uint64_t history_divide_cpu(uint64_t weight, uint64_t by_time, uint64_t sampled_inside,
                            uint64_t sampled);
