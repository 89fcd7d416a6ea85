/* The mounts that a process sees, from its `mountinfo`. Reading that touches none of them. */
#pragma once

#include "agent/os/procfs.h"

struct mount_line {
    unsigned id;
    dev_t device;
    const char *root;           /* the folder of the file system that is mounted */
    const char *point;          /* where, as the process sees it */
    const char *type, *options; /* of the file system */
};

/* Takes the next one from the lines of a `mountinfo`. Its strings last until the next call. */
bool mounts_next(struct line_reader *mountinfo, struct mount_line *mount);

/* A handle (O_PATH) of the mount of that device at `point` in a process's own tree, or -1. It never
 * waits for a file system on the way, which may be a hung one: what is not in the kernel's cache is
 * not found. Close it soon, since it keeps the mount busy. */
int mounts_find(pid_t pid, const char *point, dev_t device);
