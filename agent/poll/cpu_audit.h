/* Finds the CPU time that polling has missed, and writes it as [unseen]. A thread or child that
 * lives for a few milliseconds may come and go between two rounds. The kernel still counts its
 * time: a thread's in its process's CPU clock, and a child's, once it is reaped, in its parent's
 * `cutime` and `cstime`. What those have gained beyond all that we have counted is unseen.
 *
 * Two rules keep time from being counted twice. A reading of the kernel's totals is compared only
 * after every thread has been looked at again, since our own counts lag. And when a child that we
 * have watched is reaped, all that we counted of it is taken off what its parent gains. */
#pragma once

#include "agent/poll/task_table.h"

/* Call it after each round. */
void cpu_audit_round(struct task_table *table, const struct source_sink *sink);

/* For the end of a process or of the run, when there is no time to wait: read first, then look at
 * each thread that is left, and settle. */
void cpu_audit_read(struct cpu_usage *usage);
void cpu_audit_settle(struct task_table *table, struct polled_process *process,
                      const struct source_sink *sink);

/* Keeps the CPU time of a process that has ended until it has been reaped. */
void cpu_audit_note_end(struct task_table *table, struct cpu_usage usage);
/* The same for one that had ended before we came. */
void cpu_audit_note_zombie(struct task_table *table, pid_t pid);
