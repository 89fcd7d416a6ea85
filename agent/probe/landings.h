/* Finds the instructions just after each function's entry at which a window times its own traps.
 * bpf/probes/trap_clock.h says how. */
#pragma once

#include "agent/probe/subjects.h"

/* Fills in the file's landings, and has each of its entries name its first. */
void landings_add(struct subject_file *file, bool has_shadow_stack);
