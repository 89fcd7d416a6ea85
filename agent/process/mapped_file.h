/* Finds the very file behind a mapping, which its path may no longer lead to. */
#pragma once

#include "agent/process/procfs.h"

#include <sys/stat.h>

/* Returns a handle (O_PATH) for the caller to close, or -1. It opens nothing. */
int mapped_file_find(pid_t pid, const struct code_mapping *mapping, struct stat *file);
/* The same as a descriptor, if the process itself may read the file. */
int mapped_file_open(pid_t pid, const struct code_mapping *mapping, struct stat *file);

/* What to call the mapping: its path, "[vdso]" and the like, or "[jit]". The caller frees it. */
char *mapped_file_name(const struct code_mapping *mapping);
