/* Measures the part of a trap that the probes cannot time, by probing functions of our own. */
#pragma once

#include "agent/probe/links.h"

/* It takes the last of the functions, and the first process. Sets the control's `unseen_cost`. The
 * caller closes the links. Our own calls are counted under serial zero. */
int calibration_start(struct link_holder *holder, struct links *links, struct error *error);
/* The cost drifts with the machine's load, and short calls are only as right as it is known. */
void calibration_update(const struct probe_programs *programs);
