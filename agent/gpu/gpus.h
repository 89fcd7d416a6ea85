/* Each GPU's utilisation and memory, and the job's share of them, as counters. A thread asks NVML,
 * which blocks for as long as a GPU hangs. */
#pragma once

#include "agent/job/job.h"
#include "agent/ring/encoder.h"

struct gpus;

/* Without NVML there are simply no readings. */
struct gpus *gpus_create(void);
/* Does not wait for the thread. */
void gpus_destroy(struct gpus *gpus);

/* Writes the readings that have come since the last time. */
void gpus_write(struct gpus *gpus, const struct job *job, struct encoder *encoder);
