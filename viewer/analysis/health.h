/* How a run is going, and how far its profile can be trusted. */
#pragma once

#include "common/text.h"
#include "viewer/input/feed.h"

struct health {
    enum ring_state state;
    char state_text[128];      /* the state in a few words, and why the run ended if it has */
    double rate, highest_rate; /* the former is the lowest of a merge */
    double lowered_from; /* the rate that the slowest was asked for, if its agent has lowered it */
    size_t hosts;
    uint64_t elapsed;    /* since sampling began */
    uint64_t span;       /* the last part of that, from the oldest record that we read */
    uint64_t origin;     /* when sampling began */
    struct window known; /* the span, as times */
    bool has_waits;
    uint64_t untracked;
    uint64_t missing_waits; /* open ones that the ring no longer holds */
    struct profile_totals totals;
    uint64_t dropped;                   /* the agent could not keep up */
    uint64_t overwritten;               /* the ring had moved on before we read them */
    uint64_t inconsistent, python_only; /* samples, of the whole run */
    const struct ring_header *header;   /* borrowed */
    uint64_t bytes_written, ring_size;
    bool is_damaged;
};

static inline const char *feed_noun(const struct feed *feed)
{
    return feed_is_merge(feed) ? "merge" : feed->is_recording ? "recording" : "ring";
}

struct health health_of(const struct feed *feed);

static inline uint64_t health_lost(const struct health *health)
{
    return health->dropped + health->overwritten;
}

static inline double health_complete(const struct health *health)
{
    return share_of(health->totals.samples - health->totals.truncated, health->totals.samples);
}

/* "99 Hz", or "49 to 99 Hz" */
void health_add_rate(const struct health *health, struct buffer *out);
/* "1,234 samples in 12.5s at 99 Hz, 99.9% complete, 0 lost" */
void health_add_summary(const struct health *health, struct buffer *out);
