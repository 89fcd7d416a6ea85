/* The Python walker as BPF runs it, with its windows and its reading ahead. */
#pragma once

#include "agent/python/objects.h"

/* Adds the frames, and their fingerprints, to a sample as python_walker_read takes it. */
void walk_at_instant(const struct python_memory *memory, struct capture_sample *sample);
