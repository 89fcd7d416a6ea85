/* The kernel's counts of the processes that it has killed for lack of memory. Without BPF nothing
 * tells which ones those were. But if the host's count stands still, a SIGKILL had another cause,
 * and if the count of the job's cgroup rises just then, it may well have been this one. */
#pragma once

#include "agent/os/cgroup.h"
#include "common/ring_surroundings.h"

struct oom_kills {
    int cgroup_file;  /* negative if there is none */
    uint64_t host[2]; /* as read the time before last, and last; or OOM_KILLS_UNKNOWN */
    uint64_t host_read_at;
    uint64_t cgroup, cgroup_rose_at;
};

#define OOM_KILLS_UNKNOWN UINT64_MAX

void oom_kills_init(struct oom_kills *kills);
void oom_kills_deinit(struct oom_kills *kills);
/* Counts in this cgroup of the "memory" controller from now on. */
void oom_kills_follow(struct oom_kills *kills, const struct cgroup *cgroup);
/* Call it every few seconds, to keep the counts from before a death. */
void oom_kills_read(struct oom_kills *kills, uint64_t now);

/* For a process that ended a moment ago, by SIGKILL or in a way that is not known. */
enum ring_oom oom_kills_judge(struct oom_kills *kills, uint64_t now);
