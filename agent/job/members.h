/* Finds the processes that a job already has: by descent, or by cgroup. */
#pragma once

#include "common/alloc.h"
#include "common/error.h"

#include <sys/types.h>

struct member {
    pid_t pid, parent;
};

struct members {
    ARRAY(struct member) found;
};

/* Every live process but ourselves and the kernel's. The caller deinits the array. */
struct members members_of_machine(void);

/* `name` is the cgroup's folder, or its path as /proc/PID/cgroup gives it. Returns the folder, for
 * the caller to free; or NULL. */
char *cgroup_folder(const char *name, struct error *error);
/* The same of a cgroup and those below it. */
struct members members_of_cgroup(const char *folder);
