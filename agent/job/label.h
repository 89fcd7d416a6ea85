/* What a process is called: its command, and its launchers' variables. */
#pragma once

#include "agent/process/process.h"

/* From /proc; its role follows in roles_assign. Returns false if the process has nothing to tell at
 * the moment, being in the middle of an exec or an exit. */
bool label_read(struct process *process, bool keeps_arguments);

/* For the child of a fork. */
void label_inherit(struct process *child, const struct process *parent);
/* Call it each round, for the rank that a process learns only after it has started. */
void label_look_for_group(struct process *process);
