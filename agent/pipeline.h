/* The path from the source to the ring: follows the job, builds each sample's stack, keeps wall
 * time, and writes them. It borrows the source and the mapped ring. */
#pragma once

#include "agent/job/job.h"
#include "agent/probe/probes.h"

struct pipeline;

struct pipeline_totals {
    uint64_t samples, complete, dropped, inconsistent, python_only;
    uint64_t bytes;
    uint64_t slowed_period; /* zero at the rate that was asked for */
    const char *why_slowed;
    bool uses_gpus;
};

struct pipeline *pipeline_create(const struct source *source, const struct ring_file *file,
                                 bool follows_children, const struct probe_options *probes);
void pipeline_destroy(struct pipeline *pipeline);

/* The source must have been started before processes are attached. */
struct job *pipeline_job(struct pipeline *pipeline);

struct probes *pipeline_probes(struct pipeline *pipeline);

/* Does what there is to do. Returns the time by which it wants to be called again. */
uint64_t pipeline_work(struct pipeline *pipeline);
/* Once the source has been stopped. */
void pipeline_finish(struct pipeline *pipeline);

struct pipeline_totals pipeline_totals(const struct pipeline *pipeline);
