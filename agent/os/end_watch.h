/* Waiting for the end of a process, which need not be our child. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Returns a descriptor for the caller to close, readable when the process may have ended; or -1. */
int end_watch_open(pid_t pid, struct error *error);
/* For when it is readable. Returns whether the process has ended. */
bool end_watch_confirm(pid_t pid, int fd);
