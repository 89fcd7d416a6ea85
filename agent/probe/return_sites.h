/* Puts probes on the instructions that timed functions return to, as the BPF programs find them.
 * bpf/probes/return_site_map.h says why. */
#pragma once

#include "agent/probe/probe_targets.h"

/* Probes the new sites, and gives up those that other code passes too often. */
void return_sites_answer(struct probe_targets *targets);

/* Gives a probe of their own to the sites of the `steady` functions, and takes the others' away. */
void return_sites_assign(struct probe_targets *targets, struct probe_target *target,
                         const bool *steady, struct links *closing);
