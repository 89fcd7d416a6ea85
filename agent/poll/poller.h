/* The rounds of a polling source: which threads to look at, when, and what to make of each look. */
#pragma once

#include "agent/poll/poll_sampler.h"
#include "agent/source/throttle.h"

struct poller {
    struct task_table table;
    struct poll_sampler sampler;
    int clocks; /* an epoll of the threads' clocks; negative if they are to have none */
    struct throttle throttle;
    uint64_t polled_at, poll_due, due; /* the last two are zero while it is stopped */
    size_t next_resting;               /* of the threads that take turns to be looked at */
    bool is_stopping;                  /* the next round is the last */
    uint64_t unsampled;                /* CPU time for which there is no sample */
    double rounds_since_sample;
    bool is_sampling; /* in this round */
    unsigned short random[3];
};

/* Does what is due, and sets when the next thing is. */
void poller_work(struct poller *poller, const struct source_sink *sink);
