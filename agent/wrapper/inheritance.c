#include "agent/wrapper/inheritance.h"

#include "agent/os/procfs.h"

#include <fcntl.h>
#include <unistd.h>

static int open_null(void)
{
    return open("/dev/null", O_RDWR | O_CLOEXEC);
}

void inheritance_init(struct inheritance *inheritance)
{
    *inheritance = (struct inheritance){0};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inheritance->blocked);
    inheritance->on_child = signal(SIGCHLD, SIG_DFL); /* ignoring it would throw statuses away */

    /* One of these that is closed stays so for the command, but no file of ours takes its place. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open_null();
    array_push(&inheritance->descriptors, STDIN_FILENO);
    array_push(&inheritance->descriptors, STDOUT_FILENO);
    /* The descriptor through which the folder is read is the only one that an exec would close. */
    AUTO_FOLDER DIR *open_files = opendir("/proc/self/fd");
    for (int fd; (fd = procfs_next_number(open_files));)
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            array_push(&inheritance->descriptors, fd);
}

void inheritance_restore_signals(const struct inheritance *inheritance)
{
    signal(SIGCHLD, inheritance->on_child);
    sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
}

void inheritance_deinit(struct inheritance *inheritance)
{
    AUTO_CLOSE int null = open_null();
    array_each (fd, &inheritance->descriptors) {
        if (*fd > STDERR_FILENO)
            close(*fd);
        else
            dup2(null, *fd);
    }
    array_deinit(&inheritance->descriptors);
}
