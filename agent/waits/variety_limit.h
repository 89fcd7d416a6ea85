/* Keeps brief waits from filling the profile with paths, ports and PIDs. A process gets to name 16
 * members of each *family*: the entries of one folder, the ports of one host, the processes of one
 * name. A wait on any further member names only the family, as in "files under /data/train".
 * Zero-initialise one to start. */
#pragma once

#include "agent/ring/stack.h"
#include "common/idmap.h"

struct variety_limit {
    struct idmap counts; /* by the hash of a family; and one for each member that it has taken */
};

void variety_limit_deinit(struct variety_limit *limit);

/* Leaves out of the wait what is over the limit, and returns whether it kept everything. `process`
 * is a serial. */
bool variety_limit_apply(struct variety_limit *limit, uint32_t process, uint64_t now,
                         struct stack_wait *wait);
