/* Finds the very file behind a mapping, which its path may no longer lead to. */
#pragma once

#include "agent/process/procfs.h"

#include <sys/stat.h>

/* Returns a descriptor for the caller to close, or -1. */
int mapped_file_open(pid_t pid, const struct code_mapping *mapping, struct stat *file);

/* What to call the mapping: its path, "[vdso]" and the like, or "[jit]". The caller frees it. */
char *mapped_file_name(const struct code_mapping *mapping);
