/* Moves functions between steady and windowed links, and puts the latter on and off. */
#pragma once

#include "agent/probe/probe_targets.h"

/* `stats` tell which processes call the windowed functions; the others keep steady links. */
void windows_assign(struct probe_targets *targets, const bool *is_windowed,
                    const struct stats_list *stats);

/* Attaches the windowed functions, and has each thread's calls counted for that long by its own
 * clock, which leaves out the traps. */
void windows_open(struct probe_targets *targets, uint64_t length, enum window_kind kind);
/* Detaches where the window is over and its last calls have returned, or where it has cost more
 * than `cost_max`. Returns whether all are detached, and sets `is_cut` if a thread was still within
 * it. */
bool windows_close(struct probe_targets *targets, uint64_t cost_max, bool *is_cut);
