#include "agent/os/end_watch.h"

#include "agent/os/procfs.h"
#include "common/clock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define END_CHECK_INTERVAL (100 * MILLISECOND)

/* Stands in for a pidfd before Linux 5.3, and in sandboxes. */
static int open_timer(void)
{
    struct timespec pause = {0, END_CHECK_INTERVAL};
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    timerfd_settime(fd, 0, &(struct itimerspec){pause, pause}, NULL);
    return fd;
}

bool end_watch_confirm(pid_t pid, int fd)
{
    uint64_t expirations;
    return read(fd, &expirations, sizeof(expirations)) < 0 || procfs_has_ended(pid);
}

int end_watch_open(pid_t pid, struct error *error)
{
    int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        fd = open_timer();
    return fd >= 0 ? fd : error_set(error, "cannot watch process %d: %s", pid, strerror(errno));
}
