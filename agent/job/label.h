/* What a process is called and what part it plays: its command, rank and role. */
#pragma once

#include "agent/process/process.h"

/* From /proc. `parent` may be NULL; it may turn out to be a launcher. Returns false if the process
 * has nothing to tell at the moment, being in the middle of an exec or an exit. */
bool label_read(struct process *process, struct process *parent);

/* For the child of a fork. */
void label_inherit(struct process *child, const struct process *parent);
