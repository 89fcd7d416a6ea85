/* The placeholders of -o, with which one command line gives each node a file of its own. */
#pragma once

#include "common/error.h"

#include <stdbool.h>

/* Replaces the allocated `*name` by one with %h, %j and %% expanded, and tells whether it had one
 * of the first two. If `job` is NULL, %j is the Slurm job that we run in. */
int output_name_expand(char **name, const char *job, bool *has_placeholder, struct error *error);
