/* Lets through the records of one run that are of an analysis's threads, window and mode, cut to
 * the window's edges, so that they add up to what the analysis shows. Threads that the analysis has
 * folded are judged by their own records. It borrows the analysis. */
#pragma once

#include "viewer/analysis/analysis.h"

struct record_filter;

/* Until it is given a receiver it only learns: it must see the source twice. `run` is the
 * analysis's.
 */
struct record_filter *record_filter_create(const struct analysis *analysis, const struct run *run,
                                           struct window window);
void record_filter_destroy(struct record_filter *sieve);

/* Whether any of the run's threads is wanted; until it is settled, whether any may be. */
bool record_filter_wants_any(const struct record_filter *sieve);

void record_filter_take(struct record_filter *sieve, const struct run *run,
                        const struct ring_piece *piece);
/* Between the two readings, in this order. The first fails for a source that it cannot judge. */
int record_filter_settle(struct record_filter *sieve, struct error *error);
void record_filter_connect(struct record_filter *sieve, struct run_tap receiver);
