/* Opens files with another's rights. The agent is often root, and a job chooses the paths: it must
 * get nothing opened that it could not read itself. A file is first found, which gives a handle
 * and opens nothing; only the right one is then opened. */
#pragma once

#include "common/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define RIGHTS_NO_ID ((uid_t)-2) /* minus one would be no change at all */

struct rights {
    uid_t user;
    gid_t group;
    ARRAY(gid_t) groups;
    uint64_t capabilities; /* of those that override a file's mode */
};

/* Those that a thread has now. One that is gone has RIGHTS_NO_ID, and so only what anyone has. */
struct rights rights_of_thread(pid_t tid);
/* Those of whoever will read the ring. */
struct rights rights_of_reader(void);
void rights_deinit(struct rights *rights);

#define AUTO_RIGHTS __attribute__((cleanup(rights_deinit)))

/* If not, we go by the modes of files and folders, and see no ACL. */
bool rights_can_be_taken(const struct rights *rights);

/* A handle (O_PATH) of what `path` names below the folder `root`, or -1 with errno set. It
 * follows no link and no "..", so it cannot leave that folder. */
int rights_find(const struct rights *rights, int root, const char *path);
/* The same through links and "..", for which `root` is the root. Unless `visit` is NULL, it is
 * shown each folder and link on the way, and the last file. */
int rights_follow(const struct rights *rights, int root, const char *path,
                  void (*visit)(void *context, int handle, const struct stat *step), void *context);
/* Opens a handle's file for reading, if it is a regular one. Returns -1 with errno set. */
int rights_open(const struct rights *rights, int handle);
