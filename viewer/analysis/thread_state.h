/* Where a thread is at the end of a window: the agent's last word, or else what its history says.
 */
#pragma once

#include "viewer/analysis/snapshot.h"

/* A summary without any time in it. */
struct thread_summary thread_state_at_end(const struct profile *profile, uint32_t thread,
                                          struct window window, uint64_t now);
