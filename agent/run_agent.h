/* One run of the agent, from its options to its exit status. */
#pragma once

#include "agent/options.h"

/* Returns the exit status, or -1. */
int run_agent(const struct options *options, struct error *error);
