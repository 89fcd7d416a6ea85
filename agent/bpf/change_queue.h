/* The kernel's notes of new executable mappings, execs, forks and exits, gathered from every CPU
 * and put in order. With them a sample is unwound against the code of its own instant, however late
 * we come to it. Zero-initialise one to start. */
#pragma once

#include "agent/bpf/cpu_clocks.h"
#include "agent/source/sample_source.h"

struct change_queue {
    ARRAY(struct change) waiting; /* latest first; they own their paths */
    uint64_t gathered_until;
};

void change_queue_deinit(struct change_queue *changes);

/* Gives the sink every change up to `time` that it has not had. */
void change_queue_deliver(struct change_queue *changes, const struct cpu_clocks *clocks,
                          uint64_t time, const struct source_sink *sink);
