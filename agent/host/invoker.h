/* The user who ran us through sudo. Nothing here uses NSS, which a static program cannot load. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct invoker {
    uid_t user; /* zero unless we are root through sudo */
    gid_t group;
};

struct invoker invoker_get(void);

/* For a child that is to run the user's program: takes on their ids, groups and variables, and
 * gives up every capability. Root, without sudo, stays as it is. Fails with errno set. */
bool invoker_become(void);
