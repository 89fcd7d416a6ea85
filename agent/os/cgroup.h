/* Finds the folders of a process's cgroup, in version 1 or 2, and reads their files.
 *
 * The kernel gives both a process's cgroup and the root of each mount as paths from the reader's
 * cgroup namespace. So a folder is found by comparing the two, whichever namespace the process is
 * in. Only our own mounts are used: a cgroup that none of them shows, such as another container's,
 * is not found, and neither are the ancestors that a container hides. */
#pragma once

#include "common/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cgroup_level {
    char *folder;
    char *path; /* as /proc/PID/cgroup would show it */
};

struct cgroup {
    ARRAY(struct cgroup_level) levels; /* its own, then each ancestor; none if it is not found */
    int version;                       /* 1 or 2; zero if the process has no cgroup at all */
};

/* For a controller such as "memory" or "cpu". A `pid` of zero stands for ourselves. */
struct cgroup cgroup_of(pid_t pid, const char *controller);
void cgroup_deinit(struct cgroup *cgroup);
#define AUTO_CGROUP __attribute__((cleanup(cgroup_deinit)))

/* Returns -1 with errno set. */
int cgroup_open(const char *folder, const char *file);
/* The number on the file's line that starts with `key`, such as "oom_kill " or "". It is
 * `otherwise` if there is none, as for "max". */
uint64_t cgroup_number(const char *folder, const char *file, const char *key, uint64_t otherwise);
