/* The write lock by which a ring or a recording shows that it is still being written. Some
 * sandboxes lack the locks of open files, and there the lock is the process's. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>

static inline bool file_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 ||
           (errno == EINVAL && fcntl(fd, F_SETLK, &lock) == 0);
}

/* One if it is locked, zero if it is not, and -1 if the file system cannot tell. */
static inline int file_lock_test(int fd)
{
    struct flock lock = {.l_type = F_RDLCK};
    if (fcntl(fd, F_OFD_GETLK, &lock) < 0 && (errno != EINVAL || fcntl(fd, F_GETLK, &lock) < 0))
        return -1;
    return lock.l_type != F_UNLCK;
}
