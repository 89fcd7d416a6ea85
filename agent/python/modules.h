/* The modules that the main interpreter has imported, and its `os.environ`. */
#pragma once

#include "agent/python/objects.h"

/* By its full name, or zero. This searches all of `sys.modules`, so keep the answer. */
uint64_t python_module(const struct python_memory *memory, const char *name);

/* As environment_each, but with what the process has set since it started. */
void python_environment_each(const struct python_memory *memory,
                             void (*visit)(void *context, const char *name, const char *value),
                             void *context);
