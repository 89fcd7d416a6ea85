/* Lets through the records of one run that are of a study's threads, window and mode, cut to the
 * window's edges, so that they add up to what the study shows. Threads that the study has folded
 * are judged by their own records. It borrows the study. */
#pragma once

#include "viewer/analysis/study.h"

struct sieve;

/* Until it is given a receiver it only learns: it must see the source twice. `run` is the study's.
 */
struct sieve *sieve_create(const struct study *study, const struct run *run, struct window window);
void sieve_destroy(struct sieve *sieve);

/* Whether any of the run's threads is wanted; until it is settled, whether any may be. */
bool sieve_wants_any(const struct sieve *sieve);

void sieve_take(struct sieve *sieve, const struct run *run, const struct ring_piece *piece);
/* Between the two readings, in this order. The first fails for a source that it cannot judge. */
int sieve_settle(struct sieve *sieve, struct error *error);
void sieve_connect(struct sieve *sieve, struct run_tap receiver);
