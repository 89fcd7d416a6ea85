/* Where each supported Python keeps what we read. */
#pragma once

#include "agent/python/runtime.h"

/* For the versions that do not describe themselves. */
bool python_layout_of_version(uint32_t version, struct python_layout *layout);

/* From 3.13 the runtime begins with its own description. Returns whether `bytes` do, and then
 * fills in the version, whether it is supported, and if so the layout. */
bool python_layout_from_debug_offsets(struct span bytes, struct python_runtime *runtime);
