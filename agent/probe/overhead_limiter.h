/* Keeps the probes within --max-overhead. A function that is called too often to stay probed is
 * probed in short windows, and the rests between those are as long as the budget needs. */
#pragma once

#include "agent/probe/cuda_calls.h"

#include <stdint.h>

/* A return site mostly needs a single step, whose cost is not known well enough to tell how often
 * brief calls would come without it. So windows either count calls, or time them. */
enum window_kind {
    WINDOW_COUNTS,
    WINDOW_TIMES,
    WINDOW_KINDS
};

/* Costs are nanoseconds that the probes took from the process that paid most. Its threads are
 * added up, since they may be taking turns at the same work. */
struct probe_costs {
    uint64_t elapsed;
    double steady[PROBE_FUNCTIONS];
    double in_window[PROBE_FUNCTIONS];
    double cost, window_cost;
    double counted_cost; /* of the calls that the window counted */
    uint64_t window;     /* its length; zero if there was none */
    enum window_kind kind;
};

/* Zero-initialise one, with its first three members, to start. */
struct overhead_limiter {
    double budget; /* a share of a thread's time; 1 for no limit */
    const struct probed_function *functions;
    uint64_t window_max;

    bool is_windowed[PROBE_FUNCTIONS];
    double loads[PROBE_FUNCTIONS]; /* what each has lately cost while probed, as a share */
    uint64_t quiet_for[PROBE_FUNCTIONS];
    double debt, window_cost;
    double slowdowns[WINDOW_KINDS]; /* the most that traps have lately added to each unit of a
                                       window; 0: unknown */
};

void limiter_decide(struct overhead_limiter *limiter, const struct probe_costs *costs);

/* The length of the next window, by its threads' own clocks. It is shorter the more the traps slow
 * them, since many short windows estimate a job's bursts better than few long ones. */
uint64_t limiter_window(const struct overhead_limiter *limiter, enum window_kind kind);
/* The mean time between windows; zero if there are none. */
uint64_t limiter_rest(const struct overhead_limiter *limiter);
