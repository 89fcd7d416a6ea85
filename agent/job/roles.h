/* Decides what part each process plays in a distributed job: rank, launcher, DataLoader worker or
 * helper, and which rank's number it carries.
 *
 * Variables such as RANK cannot decide that alone, since they are inherited. A launcher has them
 * from the pod or from srun, and passes them on to ranks whose true numbers are others. So three
 * things are weighed: a process's variables, how they differ from its parent's, and what its stacks
 * have shown it doing. Any of those may come to be known late, so the roles of the whole job are
 * worked out again when one changes. A number that several ranks share is given to none of them,
 * unless a launcher gave it to one and the others are its children. A rank that has joined a
 * process group has the number that it has there, whatever its variables say. */
#pragma once

#include "agent/process/process.h"

/* `by_pid` gives each process's index plus one. Does nothing unless a process needs a role. Returns
 * whether any process's labels have changed. */
bool roles_assign(struct process *const *processes, size_t count, const struct idmap *by_pid);
