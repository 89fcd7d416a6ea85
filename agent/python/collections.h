/* How many garbage collections an interpreter has made, by its own statistics. */
#pragma once

#include "agent/python/objects.h"

#define PYTHON_GENERATIONS 3

/* Those of the main interpreter since it started, the youngest generation first. It fails where
 * samples do not tell of collections either, as in a free-threaded build. */
bool python_collections_read(const struct python_memory *memory,
                             uint64_t counts[PYTHON_GENERATIONS]);
