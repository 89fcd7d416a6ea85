/* Keeps a process's tables to what it has now. Nothing tells us of code that is unmapped, and a
 * thread's last records come after the news of its end. So what is missing at two looks in a row
 * is dropped. Call these only between samples. */
#pragma once

#include "agent/process/process.h"

/* Call it every few seconds. It costs nothing unless a table has grown. */
void tidy_process(struct process *process);
/* Drops the mappings that the range overlaps. Returns whether there was one. */
bool tidy_range(struct process *process, const struct code_mapping *range);
/* Frees all that can be learned again. */
void tidy_shed(struct process *process);
