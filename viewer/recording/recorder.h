/* Writes what a feed reads as a recording. It takes the records in place of the feed's decoder,
 * so its memory does not grow with the run. It borrows all that it is given. */
#pragma once

#include "viewer/recording/lexicon.h"
#include "viewer/ring/feed.h"

/* What is left of a run whose records are sifted on their way to the recorder. */
struct recorder_scope {
    struct window time;
    bool has_waits;
};

struct recorder {
    struct feed *feed;
    const struct recorder_scope *scope; /* NULL: all of it */
    struct packer *packer;
    struct lexicon lexicon;
    uint64_t position; /* in the ring's stream, as far as the recording has told it */
    bool has_begun;
    uint64_t next_sample; /* by the agent's count */
    uint64_t missed;      /* samples that the ring overwrote after the recording had begun */
};

/* The feed must not have been polled. */
void recorder_init(struct recorder *recorder, struct feed *feed, const struct recorder_scope *scope,
                   FILE *out);
void recorder_deinit(struct recorder *recorder);

/* Both return zero or an errno. The first makes all that the feed has read readable; the second
 * also marks the recording as whole. */
int recorder_flush(struct recorder *recorder);
int recorder_finish(struct recorder *recorder);
