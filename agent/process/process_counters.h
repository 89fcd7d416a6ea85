/* Reads counters of each running process of the job once a second, and writes them to the ring. */
#pragma once

#include "agent/process/process.h"
#include "agent/ring/encoder.h"

/* `measure` runs in the agent's main loop, so it must not block. It returns false for no value. */
struct process_meter {
    enum ring_counter type;
    bool (*measure)(const struct process *process, uint64_t *value);
};

extern const struct process_meter process_meters[]; /* ended by one without a function */

/* Does nothing until a second after `*read_at`, which it then moves to now. */
void process_counters_write(const struct process_meter *meters, struct process *const *processes,
                            size_t count, struct encoder *encoder, uint64_t *read_at);
