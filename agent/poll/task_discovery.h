/* Adds the job's threads and children to the task table, and drops processes that have ended.
 * Without BPF nothing reports a fork, so new ids are found by looking (new_tasks.h). A new process
 * belongs to the job if its parent does. If the parent has already gone, its process group or its
 * addresses may still show where it came from. */
#pragma once

#include "agent/poll/task_table.h"

/* NULL, with errno set, if there is no room. It has no threads until they are adopted. */
struct polled_process *discovery_add_process(struct task_table *table, pid_t pid);
void discovery_adopt_threads(struct task_table *table);
/* Call it often: it adds new threads and children when there may be any, and drops processes that
 * have no thread left. */
void discovery_update(struct task_table *table, const struct source_sink *sink);
