/* Tells the sink of a polled process's execs and new executable mappings. */
#pragma once

#include "agent/poll/roster.h"

/* For each look at one of its threads. */
void code_watch_look(struct polled_process *process, const struct task_state *state,
                     const struct source_sink *sink);

/* Call it often. Reading the mappings takes long, so it does only if their size has changed, or
 * `is_urgent`, and once in a while for a process that has run. */
void code_watch_check(struct polled_process *process, bool is_urgent,
                      const struct source_sink *sink);
