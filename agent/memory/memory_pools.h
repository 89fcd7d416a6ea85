/* The pools that a job's memory comes out of, any of which can run dry: the host, each cgroup above
 * the job that has a limit, and the job's own /dev/shm. What is used of a pool is what the kernel
 * cannot take back, whoever holds it, so page cache does not count. Zero-initialise to start. */
#pragma once

#include "agent/ring/encoder.h"

struct cgroup_pool {
    char *folder, *path;
    int stat; /* its memory.stat */
    uint64_t limit, swap_limit;
};

struct memory_pools {
    ARRAY(struct cgroup_pool) cgroups; /* innermost first */
    int version;                       /* of those */
    bool is_cgroup_hidden;
    int meminfo; /* zero until it is opened */

    pid_t tid;        /* whose pools these are */
    dev_t shm_device; /* zero unless its /dev/shm is a tmpfs */
    bool shm_is_ours;
    uint64_t shm_used, shm_size, host_shmem; /* read again only when the last has changed */

    uint64_t held; /* anonymous and shared memory in the innermost pool, at the last reading */
};

void memory_pools_deinit(struct memory_pools *pools);
/* Finds those of that thread's process, and their limits, in place of what was known. */
void memory_pools_find(struct memory_pools *pools, pid_t tid);
/* Reads each, and writes its counters. A new counter of the host or a cgroup goes here. */
void memory_pools_write(struct memory_pools *pools, struct encoder *encoder, uint64_t now);
