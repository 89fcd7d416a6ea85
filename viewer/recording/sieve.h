/* Lets through the records of a study's threads, window and mode, cut to the window's edges, so
 * that they add up to what the study shows. It borrows the study. */
#pragma once

#include "viewer/analysis/study.h"

struct sieve;

/* Until it is given a receiver it only learns: it must see the source twice. */
struct sieve *sieve_create(const struct study *study, struct window window);
void sieve_destroy(struct sieve *sieve);

/* For a feed's tap. */
void sieve_take(void *sieve, const struct ring_piece *piece);
/* Between the two readings. */
void sieve_connect(struct sieve *sieve, struct feed_tap receiver);

/* The type of a record that it could not judge, or zero. */
uint64_t sieve_unknown_record(const struct sieve *sieve);
