/* What a study's counters say: the load and memory of each GPU, and what the probes cost. */
#pragma once

#include "viewer/analysis/study.h"

/* Of the same device as `beside`, and of that process or for zero of the whole device; or NULL. */
const struct counter *counter_find(const struct study *study, const char *name,
                                   const struct counter *beside, uint32_t process);

/* Negative if no probe has reported. */
double driver_overhead(const struct study *study);

/* Whether the probes were off for a while, so that any count may be too low. */
bool probes_were_off(const struct study *study);

/* The mean utilisation of the GPUs that the job uses; negative if it is not known. */
double gpu_utilization(const struct study *study);
