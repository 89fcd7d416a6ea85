/* Measures what a probe costs on this machine, by probing functions of our own. */
#pragma once

#include "agent/probe/programs.h"

#define CALIBRATION_FUNCTIONS 4 /* it takes the last of the functions, and the first process */

/* Sets the control's costs. `plan` is what a typical call needs read. */
int probe_costs_measure(struct probe_programs *programs, const struct probe_plan *plan,
                        struct error *error);
