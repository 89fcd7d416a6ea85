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

/* Sorts the list, and tells what it says of costs. */
void call_stats_costs(struct stats_list *list, const struct stats_span *span,
                      struct probe_costs *costs);
