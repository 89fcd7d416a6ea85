/* Finds the instructions just after each function's entry at which a window times its own traps.
 * bpf/probes/trap_clock.h says how. */
#pragma once

#include "agent/probe/probe_targets.h"

/* Fills in the file's landings, and has each of its entries name its first. */
void cost_sites_add(struct target_file *file, bool has_shadow_stack);
