/* Opens files with another's credentials. The agent is often root, and a job chooses the paths: it
 * must get nothing opened that it could not read itself. A file is first found, which gives a
 * handle and opens nothing; only the right one is then opened. */
#pragma once

#include "common/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define CREDENTIALS_NO_ID ((uid_t)-2) /* minus one would be no change at all */

struct credentials {
    uid_t user;
    gid_t group;
    ARRAY(gid_t) groups;
    uint64_t capabilities; /* of those that override a file's mode */
};

/* Those that a thread has now. One that is gone has CREDENTIALS_NO_ID, and so no special access. */
struct credentials credentials_of_thread(pid_t tid);
/* Those of whoever will read the ring. */
struct credentials credentials_of_reader(void);
void credentials_deinit(struct credentials *credentials);

#define AUTO_CREDENTIALS __attribute__((cleanup(credentials_deinit)))

/* Whether we can act as that user. If not, we go by the modes of files, and see no ACL. */
bool credentials_can_be_taken(const struct credentials *credentials);

/* A handle (O_PATH) of what `path` names below the folder `root`, or -1 with errno set. It
 * follows no link and no "..", so it cannot leave that folder. */
int credentials_find(const struct credentials *credentials, int root, const char *path);
/* The same through links and "..", for which `root` is the root. Unless `visit` is NULL, it is
 * shown each folder and link on the way, and the last file. */
int credentials_follow(const struct credentials *credentials, int root, const char *path,
                       void (*visit)(void *context, int handle, const struct stat *step),
                       void *context);
/* Opens a handle's file for reading, if it is a regular one. Returns -1 with errno set. */
int credentials_open(const struct credentials *credentials, int handle);
