#include "agent/probe/tallies.h"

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

/* Returns how many of the tallies are that process's. */
static size_t weigh_process(const struct keyed_tally *first, size_t left,
                            struct governor_news *news)
{
    double costs[2][PROBE_FUNCTIONS] = {0}, sums[2] = {0}, counted = 0;
    const struct keyed_tally *each = first;
    for (; each < first + left && each->key.serial == first->key.serial; each++) {
        double cost = each->key.bucket || !each->key.serial ? 0 : (double)each->tally.cost;
        costs[each->key.is_windowed][each->key.function] += cost;
        sums[each->key.is_windowed] += cost;
        counted += each->key.is_windowed && each->key.direction != PROBE_ONLY_COST ? cost : 0;
    }
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        news->steady[i] = fmax(news->steady[i], costs[0][i]);
        news->in_window[i] = fmax(news->in_window[i], costs[1][i]);
    }
    news->cost = fmax(news->cost, sums[0] + sums[1]);
    news->window_cost = fmax(news->window_cost, sums[1]);
    news->counted_cost = fmax(news->counted_cost, counted);
    return each - first;
}

void tallies_weigh(struct tally_list *list, const struct tally_span *span,
                   struct governor_news *news)
{
    *news = (struct governor_news){
        .elapsed = span->elapsed, .window = span->window, .kind = span->kind};
    array_sort(&list->all, in_order);
    for (size_t first = 0; first < list->all.count;)
        first += weigh_process(&list->all.items[first], list->all.count - first, news);
}
