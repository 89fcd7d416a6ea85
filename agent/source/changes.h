/* The kernel's notes of new executable mappings, execs, forks and exits, gathered from every CPU
 * and put in order. With them a sample is unwound against the code of its own instant, however late
 * we come to it. Zero-initialise one to start. */
#pragma once

#include "agent/source/clocks.h"
#include "agent/source/source.h"

struct changes {
    ARRAY(struct change) waiting; /* latest first; they own their paths */
    uint64_t gathered_until;
};

void changes_deinit(struct changes *changes);

/* Gives the sink every change up to `time` that it has not had. */
void changes_deliver(struct changes *changes, const struct clocks *clocks, uint64_t time,
                     const struct source_sink *sink);
