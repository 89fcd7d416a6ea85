/* The part of --check that is about a job: whether its processes can be read, and what they run. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns whether the process could be attached to. */
bool job_check(pid_t pid, bool follows_children);
