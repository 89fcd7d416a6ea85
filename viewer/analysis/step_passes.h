/* Tells how many backward passes make a step, from the passes after which the optimizer was seen.
 * A brief optimizer is often missed, so the gaps between sightings are multiples of that number. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* `sightings` are the indexes of those passes, ascending, among `passes` in all. Returns zero if
 * chance could explain the gaps. */
uint32_t step_passes_of(const uint32_t *sightings, size_t count, size_t passes,
                        bool is_never_missed);
