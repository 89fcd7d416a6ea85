#include "agent/probe/governor.h"

#include "common/clock.h"

#include <math.h>

#define STEADY_SHARE 0.5 /* of the budget */
#define AIMED_SHARE 0.8  /* a job's caches are colder than those that costs were measured with */
#define CREDIT_TIME (2.0 * SECOND) /* a burst may spend the steady share of this much time */
#define BURST_TIME (0.1 * SECOND)  /* a shorter burst is taken as spread over this */
#define MEMORY (2.0 * SECOND)
#define WINDOW_WEIGHT 0.1
#define QUIET_BELOW 0.1 /* of the steady share */
#define QUIET_ENOUGH (10 * SECOND)
#define REST_MIN_WINDOWS 4
#define WINDOW_COST 0.4 /* what a window's calls may cost, as a share of the longest window */
#define SLOWDOWN_MAX 20 /* and what is assumed until a window has seen a call */
#define SLOWDOWN_WEIGHT 0.3
#define ATTACHING_COST 100000 /* nanoseconds of page changes, which no probe can see */

static double sum_of(const struct governor *governor, const double *loads, int priority)
{
    double sum = 0;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        if (!governor->is_windowed[i] &&
            (priority < 0 || (int)governor->functions[i].priority == priority))
            sum += loads[i];
    return sum;
}

/* Returns false if there is none. */
static bool window_dearest(struct governor *governor, const double *loads,
                           enum probe_priority priority)
{
    size_t dearest = PROBE_FUNCTIONS;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        if (!governor->is_windowed[i] && governor->functions[i].priority == priority &&
            loads[i] > (dearest < PROBE_FUNCTIONS ? loads[dearest] : 0))
            dearest = i;
    if (dearest == PROBE_FUNCTIONS)
        return false;
    governor->is_windowed[dearest] = true;
    governor->quiet_for[dearest] = 0;
    governor->loads[dearest] = loads[dearest];
    return true;
}

static void shed_load(struct governor *governor, const struct governor_news *news)
{
    double loads[PROBE_FUNCTIONS], allowed = governor->budget * STEADY_SHARE;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        loads[i] =
            fmax(governor->loads[i], news->steady[i] / fmax((double)news->elapsed, BURST_TIME));
    while (sum_of(governor, loads, PRIORITY_PRECIOUS) > allowed &&
           window_dearest(governor, loads, PRIORITY_PRECIOUS))
        continue;
    /* Windows for others would not make the loading of modules any cheaper. */
    while (sum_of(governor, loads, -1) - sum_of(governor, loads, PRIORITY_ALWAYS) > allowed &&
           window_dearest(governor, loads, PRIORITY_ORDINARY))
        continue;
    double load = 0;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        load += governor->is_windowed[i] ? news->steady[i] / (double)news->elapsed : 0;
    governor->window_cost += fmin(load, WINDOW_COST) * (double)governor->window_max;
}

void governor_decide(struct governor *governor, const struct governor_news *news)
{
    if (governor->budget >= 1 || !news->elapsed)
        return;
    double elapsed = (double)news->elapsed, allowed = governor->budget * STEADY_SHARE;
    double weight = 1 - exp(-elapsed / MEMORY);
    governor->debt =
        fmax(0, governor->debt + sum_of(governor, news->steady, -1) - allowed * elapsed);
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        double *load = &governor->loads[i];
        if (!governor->is_windowed[i]) {
            *load += weight * (news->steady[i] / elapsed - *load);
            continue;
        }
        if (news->window)
            *load += WINDOW_WEIGHT * (news->in_window[i] / (double)news->window - *load);
        governor->quiet_for[i] =
            *load < QUIET_BELOW * allowed ? governor->quiet_for[i] + news->elapsed : 0;
        governor->is_windowed[i] = governor->quiet_for[i] < QUIET_ENOUGH;
    }
    if (news->window && news->counted_cost > 0) {
        double seen = news->counted_cost / (double)news->window;
        double *slowdown = &governor->slowdowns[news->kind];
        *slowdown = fmax(seen, (1 - SLOWDOWN_WEIGHT) * *slowdown);
    }
    /* Traps go on until the links have closed, and are then reported without a window. */
    governor->window_cost +=
        WINDOW_WEIGHT * (news->window_cost - (news->window ? governor->window_cost : 0));
    if (governor->debt > allowed * CREDIT_TIME) {
        governor->debt = 0;
        shed_load(governor, news);
    }
}

uint64_t governor_window(const struct governor *governor, enum window_kind kind)
{
    double slowdown = governor->slowdowns[kind] ? governor->slowdowns[kind] : SLOWDOWN_MAX;
    return (uint64_t)((double)governor->window_max *
                      fmin(1, WINDOW_COST / fmin(slowdown, SLOWDOWN_MAX)));
}

uint64_t governor_rest(const struct governor *governor)
{
    bool has_windows = false;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        has_windows |= governor->is_windowed[i];
    double steady = fmin(sum_of(governor, governor->loads, -1), governor->budget * STEADY_SHARE);
    double rest =
        (governor->window_cost + ATTACHING_COST) / (governor->budget * AIMED_SHARE - steady);
    return has_windows ? (uint64_t)fmax(rest, (double)(REST_MIN_WINDOWS * governor->window_max))
                       : 0;
}
