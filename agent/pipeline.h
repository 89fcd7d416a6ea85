/* The path from the source to the ring: follows the processes, builds each sample's stack and
 * writes it. It borrows the source and the mapped ring. */
#pragma once

#include "agent/process/process.h"
#include "agent/source/source.h"

struct pipeline;

struct pipeline_totals {
    uint64_t samples, complete, dropped;
    uint64_t bytes;
};

struct drain_result {
    bool is_behind; /* samples are still waiting */
    bool code_is_changing;
};

/* Told when a process turns out to run a Python that we cannot read. */
typedef void python_warning(void *context, const struct process *process);

struct pipeline *pipeline_create(const struct source *source, struct ring_header *ring,
                                 python_warning *warn, void *context);
void pipeline_destroy(struct pipeline *pipeline);

/* The source must have been started. The process lasts until it is detached. */
const struct process *pipeline_attach(struct pipeline *pipeline, pid_t pid, struct error *error);
/* Writes what the process left behind, then forgets it. */
void pipeline_detach(struct pipeline *pipeline, pid_t pid);

struct drain_result pipeline_drain(struct pipeline *pipeline);
struct pipeline_totals pipeline_totals(const struct pipeline *pipeline);
