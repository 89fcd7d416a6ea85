/* Measures what a probe costs on this machine, by probing functions of our own. */
#pragma once

#include "agent/probe/links.h"

#define CALIBRATION_FUNCTIONS 4 /* it takes the last of the functions, and the first process */

/* Sets the control's costs. `plan` is what a typical call needs read. The caller closes the links.
 * Our own calls are tallied under serial zero. */
int probe_costs_measure(struct probe_programs *programs, struct links *links,
                        const struct probe_plan *plan, struct error *error);
/* Costs drift with the machine's load, and estimates are only as good as they are known. */
void probe_costs_update(struct probe_programs *programs);
