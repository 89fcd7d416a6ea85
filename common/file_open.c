#include "common/file_open.h"

#include "common/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

int file_open_handle(int handle, int flags)
{
    struct stat status;
    if (fstat(handle, &status) < 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = EINVAL;
        return -1;
    }
    char link[32];
    snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
    return open(link, O_CLOEXEC | O_NONBLOCK | flags);
}

int file_open_regular(int directory, const char *path, int flags)
{
    AUTO_CLOSE int handle = openat(directory, path, O_PATH | O_CLOEXEC | (flags & O_NOFOLLOW));
    return handle < 0 ? -1 : file_open_handle(handle, flags & ~O_NOFOLLOW);
}
