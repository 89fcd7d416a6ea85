/* The agent often shares a cgroup with the job, as under Slurm or in a container. Its memory, its
 * BPF maps and its ring then count towards the job's limit. */
#pragma once

#include "agent/os/cgroup.h"

/* Of one of the cgroup's levels, in bytes; UINT64_MAX for none. */
uint64_t memory_limit_of(const struct cgroup *cgroup, const char *folder);

/* The bytes that can still be taken before a limit on our cgroup, or on one above it, is reached.
 * Page cache counts as free. It is UINT64_MAX where there is no limit that we can see. */
uint64_t memory_limit_room(void);

/* When memory runs out, the kernel is to kill us and our later children before any of the job. */
void memory_limit_give_way(void);
