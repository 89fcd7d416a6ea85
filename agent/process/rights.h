/* Opens files with another's rights. The agent is often root, and a job chooses the paths: it must
 * get nothing opened that it could not read itself. A file is first found, which gives a handle
 * and opens nothing; only the right one is then opened. */
#pragma once

#include "common/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct rights {
    uid_t user;
    gid_t group;
    ARRAY(gid_t) groups;
    uint64_t capabilities; /* of those that override a file's mode */
};

/* Those that a thread has now. For one that is gone, they open only what anyone may read. */
struct rights rights_of_thread(pid_t tid);
/* Those of whoever will read the ring. */
struct rights rights_of_reader(void);
void rights_deinit(struct rights *rights);

#define AUTO_RIGHTS __attribute__((cleanup(rights_deinit)))

/* A handle (O_PATH) of what `path` names below the folder `root`, or -1. It follows no link and no
 * "..", so it cannot leave that folder. */
int rights_find(const struct rights *rights, int root, const char *path);
/* Opens a handle's file for reading, if it is a regular one. Returns -1 with errno set. */
int rights_open(const struct rights *rights, int handle);
/* The same with the rights that a thread has now. */
int rights_open_as(pid_t tid, int handle);
