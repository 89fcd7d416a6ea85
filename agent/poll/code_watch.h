/* Tells the sink of a polled process's execs and new executable mappings. */
#pragma once

#include "agent/poll/task_table.h"

/* Takes the code that the process has now as known: the job is about to survey it. */
void code_watch_begin(struct polled_process *process);
/* The same for a child, which the job gives the code that it knows of the parent. */
void code_watch_inherit(struct polled_process *child, const struct polled_process *parent);

/* For each look at one of its threads, which shows its image and its name. */
void code_watch_look(struct polled_process *process, uint64_t image, const char *name,
                     const struct source_sink *sink);

/* Call it often. Reading the mappings takes long, so it does only if their size has changed, or
 * `is_urgent`, and once in a while for a process that has run. */
void code_watch_check(struct polled_process *process, bool is_urgent,
                      const struct source_sink *sink);
