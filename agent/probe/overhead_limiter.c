#include "agent/probe/overhead_limiter.h"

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

static double sum_of(const struct overhead_limiter *limiter, const double *loads, int priority)
{
    double sum = 0;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        if (!limiter->is_windowed[i] &&
            (priority < 0 || (int)limiter->functions[i].priority == priority))
            sum += loads[i];
    return sum;
}

/* Moves the costliest steady function of that priority to windows. Fails if there is none. */
static bool window_costliest(struct overhead_limiter *limiter, const double *loads,
                             enum probe_priority priority)
{
    size_t costliest = PROBE_FUNCTIONS;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        if (!limiter->is_windowed[i] && limiter->functions[i].priority == priority &&
            loads[i] > (costliest < PROBE_FUNCTIONS ? loads[costliest] : 0))
            costliest = i;
    if (costliest == PROBE_FUNCTIONS)
        return false;
    limiter->is_windowed[costliest] = true;
    limiter->quiet_for[costliest] = 0;
    limiter->loads[costliest] = loads[costliest];
    return true;
}

static void shed_load(struct overhead_limiter *limiter, const struct probe_costs *costs)
{
    double loads[PROBE_FUNCTIONS], allowed = limiter->budget * STEADY_SHARE;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        loads[i] =
            fmax(limiter->loads[i], costs->steady[i] / fmax((double)costs->elapsed, BURST_TIME));
    while (sum_of(limiter, loads, PRIORITY_PRECIOUS) > allowed &&
           window_costliest(limiter, loads, PRIORITY_PRECIOUS))
        continue;
    /* Windows for others would not make the loading of modules any cheaper. */
    while (sum_of(limiter, loads, -1) - sum_of(limiter, loads, PRIORITY_ALWAYS) > allowed &&
           window_costliest(limiter, loads, PRIORITY_ORDINARY))
        continue;
    double load = 0;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        load += limiter->is_windowed[i] ? costs->steady[i] / (double)costs->elapsed : 0;
    limiter->window_cost += fmin(load, WINDOW_COST) * (double)limiter->window_max;
}

void limiter_decide(struct overhead_limiter *limiter, const struct probe_costs *costs)
{
    if (limiter->budget >= 1 || !costs->elapsed)
        return;
    double elapsed = (double)costs->elapsed, allowed = limiter->budget * STEADY_SHARE;
    double weight = 1 - exp(-elapsed / MEMORY);
    limiter->debt = fmax(0, limiter->debt + sum_of(limiter, costs->steady, -1) - allowed * elapsed);
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        double *load = &limiter->loads[i];
        if (!limiter->is_windowed[i]) {
            *load += weight * (costs->steady[i] / elapsed - *load);
            continue;
        }
        if (costs->window)
            *load += WINDOW_WEIGHT * (costs->in_window[i] / (double)costs->window - *load);
        limiter->quiet_for[i] =
            *load < QUIET_BELOW * allowed ? limiter->quiet_for[i] + costs->elapsed : 0;
        limiter->is_windowed[i] = limiter->quiet_for[i] < QUIET_ENOUGH;
    }
    if (costs->window && costs->counted_cost > 0) {
        double seen = costs->counted_cost / (double)costs->window;
        double *slowdown = &limiter->slowdowns[costs->kind];
        *slowdown = fmax(seen, (1 - SLOWDOWN_WEIGHT) * *slowdown);
    }
    /* Traps go on until the links have closed, and are then reported without a window. */
    limiter->window_cost +=
        WINDOW_WEIGHT * (costs->window_cost - (costs->window ? limiter->window_cost : 0));
    if (limiter->debt > allowed * CREDIT_TIME) {
        limiter->debt = 0;
        shed_load(limiter, costs);
    }
}

uint64_t limiter_window(const struct overhead_limiter *limiter, enum window_kind kind)
{
    double slowdown = limiter->slowdowns[kind] ? limiter->slowdowns[kind] : SLOWDOWN_MAX;
    return (uint64_t)((double)limiter->window_max *
                      fmin(1, WINDOW_COST / fmin(slowdown, SLOWDOWN_MAX)));
}

uint64_t limiter_rest(const struct overhead_limiter *limiter)
{
    bool has_windows = false;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        has_windows |= limiter->is_windowed[i];
    double steady = fmin(sum_of(limiter, limiter->loads, -1), limiter->budget * STEADY_SHARE);
    double rest =
        (limiter->window_cost + ATTACHING_COST) / (limiter->budget * AIMED_SHARE - steady);
    return has_windows ? (uint64_t)fmax(rest, (double)(REST_MIN_WINDOWS * limiter->window_max)) : 0;
}
