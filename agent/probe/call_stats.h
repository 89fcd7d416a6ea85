/* What the calls' statistics for one span of time say of the probes' cost, for the limiter. */
#pragma once

#include "agent/probe/overhead_limiter.h"
#include "agent/probe/probe_programs.h"

/* What a list of statistics covers. */
struct stats_span {
    uint64_t time, elapsed;
    uint64_t window; /* its length, by its threads' own clocks; zero if there was none */
    enum window_kind kind;
    uint64_t stands_from, stands_to; /* the time that it stands for */
    bool has_missed_calls;
    bool is_tail; /* the last window once more, for the time after it */
};

/* What the entry's traps took from its thread. A latency bucket only repeats another entry's. */
static inline double call_stats_cost(const struct call_stats *entry)
{
    return entry->key.bucket ? 0 : (double)entry->stats.cost;
}

/* The same, without the traps from before and after a window. */
static inline double call_stats_counted_cost(const struct call_stats *entry)
{
    return entry->key.direction == PROBE_ONLY_COST ? 0 : call_stats_cost(entry);
}

/* Sorts the list, and tells what it says of costs. */
void call_stats_sum_costs(struct stats_list *list, const struct stats_span *span,
                          struct probe_costs *costs);
