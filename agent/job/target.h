/* Whether a process can be profiled, and if not, why. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

/* Checks a PID that the user has named. */
int target_check(pid_t pid, struct error *error);
/* Checks only that its memory can be read, and its architecture. `thread` is one of its live
 * ones. */
int target_check_readable(pid_t thread, pid_t pid, struct error *error);
/* Of a readable one: fails if what is private to its user is closed to us. Profiling goes on. */
int target_check_files(pid_t thread, pid_t pid, struct error *error);
