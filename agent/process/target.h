/* A process that the user has named: checks that it can be profiled, and says why not. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* Returns a pidfd for the caller to close, readable once the process has ended; or -1. */
int target_open(pid_t pid, struct error *error);

/* The same for a process that needs no checks. */
int target_pidfd(pid_t pid, struct error *error);
