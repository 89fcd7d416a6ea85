/* profagent --check: what works here, found by trying it, and the fix for what does not. */
#pragma once

#include "agent/options.h"

/* Prints to stdout. Returns the exit status: whether profiling with these options would work. */
int check_run(const struct options *options);
