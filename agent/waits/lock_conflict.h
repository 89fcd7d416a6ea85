/* Whether a descriptor holds a file lock that keeps another from being granted. This goes by the
 * holder's `fdinfo`. /proc/locks would name the process that took the lock, which may be long gone
 * while its child holds it, and reading that file stalls all locking on the machine. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum lock_family {
    LOCK_BY_FLOCK = 1,
    LOCK_BY_PROCESS,     /* fcntl's classic kind, which never waits for its own process */
    LOCK_BY_DESCRIPTION, /* F_OFD_SETLKW */
};

struct lock_request {
    enum lock_family family;
    bool is_exclusive;
    uint64_t first, last; /* its bytes; the wrong way round if they are not known */
    uint64_t inode;       /* of the file, or zero */
    dev_t device;         /* the same */
};

struct lock_request lock_request_of(const struct flock *lock, bool is_of_description);

/* `info` is the text of a descriptor's `fdinfo`, and `is_own` whether it is of the same process. */
bool lock_is_in_the_way(const struct lock_request *request, const char *info, bool is_own);
