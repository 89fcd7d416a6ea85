/* Lets through the records of one run that are of a study's threads, window and mode, cut to the
 * window's edges, so that they add up to what the study shows. It borrows the study. */
#pragma once

#include "viewer/analysis/study.h"

struct sieve;

/* Until it is given a receiver it only learns: it must see the source twice. `run` is the study's.
 */
struct sieve *sieve_create(const struct study *study, const struct run *run, struct window window);
void sieve_destroy(struct sieve *sieve);

/* Whether any of the run's threads is the study's. */
bool sieve_wants_any(const struct sieve *sieve);

void sieve_take(struct sieve *sieve, const struct run *run, const struct ring_piece *piece);
/* Between the two readings. */
void sieve_connect(struct sieve *sieve, struct run_tap receiver);

/* The type of a record that it could not judge, or zero. */
uint64_t sieve_unknown_record(const struct sieve *sieve);
