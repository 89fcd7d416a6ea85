/* Lets through those records of one run that belong to an analysis's threads, window and mode, cut
 * at the window's edges, so that they add up to what the analysis shows.
 *
 * It must be given the run twice. In the first pass it only learns: each thread's last status
 * before the window, and who the threads are that thinning has aggregated, which the analysis can
 * no longer tell. In the second it hands what it keeps, rewritten as new chunks, to a receiver. A
 * damaged chunk is kept up to the damage, and the rest counts as a loss. It borrows the analysis.
 */
#pragma once

#include "viewer/analysis/analysis.h"

struct record_filter;

/* `run` is one of the analysis's. */
struct record_filter *record_filter_create(const struct analysis *analysis, const struct run *run,
                                           struct window window);
void record_filter_destroy(struct record_filter *filter);

/* Whether any of the run's threads is wanted; until it is settled, whether any may be. */
bool record_filter_wants_any(const struct record_filter *filter);

void record_filter_take(struct record_filter *filter, const struct run *run,
                        const struct ring_piece *piece);
/* Between the two passes, in this order. The first fails for a source that it cannot judge. */
int record_filter_settle(struct record_filter *filter, struct error *error);
void record_filter_connect(struct record_filter *filter, struct run_receiver receiver);
