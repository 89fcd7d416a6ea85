#include "agent/probe/call_stats.h"

#include "common/idmap.h"

#include <math.h>

static int in_order(const void *left, const void *right)
{
    const struct probe_key *a = left, *b = right;
    int order = COMPARE(key_of_pair(a->serial, a->tid), key_of_pair(b->serial, b->tid));
    order = order ? order
                  : COMPARE(key_of_pair(a->is_windowed, a->function),
                            key_of_pair(b->is_windowed, b->function));
    return order ? order : COMPARE(a->bucket, b->bucket);
}

/* Returns how many of the entries are that process's. */
static size_t weigh_process(const struct call_stats *first, size_t left, struct probe_costs *costs)
{
    double by_function[2][PROBE_FUNCTIONS] = {0}, sums[2] = {0}, counted = 0;
    const struct call_stats *each = first;
    for (; each < first + left && each->key.serial == first->key.serial; each++) {
        if (!each->key.serial) /* the agent's own calls, for calibration */
            continue;
        double cost = call_stats_cost(each);
        by_function[each->key.is_windowed][each->key.function] += cost;
        sums[each->key.is_windowed] += cost;
        counted += each->key.is_windowed ? call_stats_counted_cost(each) : 0;
    }
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        costs->steady[i] = fmax(costs->steady[i], by_function[0][i]);
        costs->in_window[i] = fmax(costs->in_window[i], by_function[1][i]);
    }
    costs->cost = fmax(costs->cost, sums[0] + sums[1]);
    costs->window_cost = fmax(costs->window_cost, sums[1]);
    costs->counted_cost = fmax(costs->counted_cost, counted);
    return each - first;
}

void call_stats_sum_costs(struct stats_list *list, const struct stats_span *span,
                          struct probe_costs *costs)
{
    *costs =
        (struct probe_costs){.elapsed = span->elapsed, .window = span->window, .kind = span->kind};
    array_sort(&list->all, in_order);
    for (size_t first = 0; first < list->all.count;)
        first += weigh_process(&list->all.items[first], list->all.count - first, costs);
}
