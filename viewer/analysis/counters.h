/* What an analysis's counters say: the load and memory of each GPU, and what the probes cost. */
#pragma once

#include "viewer/analysis/analysis.h"

/* Of the same device as `beside`, and of that process or for zero of the whole device; or NULL. */
const struct counter *counter_find(const struct analysis *analysis, const char *name,
                                   const struct counter *beside, uint32_t process);

/* Negative if no probe has reported. */
double driver_overhead(const struct analysis *analysis);

/* Whether the probes were off for a while, so that any count may be too low. */
bool probes_were_off(const struct analysis *analysis);

/* The mean utilisation of the GPUs that the job uses; negative if it is not known. */
double gpu_utilization(const struct analysis *analysis);
