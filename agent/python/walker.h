/* The Python walker as the agent runs it, for threads that are not running. */
#pragma once

#include "agent/python/interpreter.h"

struct python_walker;

struct python_walker *python_walker_create(void);
void python_walker_destroy(struct python_walker *walker);

/* Adds the Python frames to a sample that has its time, PID and thread pointer. */
void python_walker_capture(struct python_walker *walker, struct interpreter *interpreter,
                           struct capture_sample *sample);
