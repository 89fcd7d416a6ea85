#include "agent/job/command.h"

#include "common/alloc.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_when_released(int gate, char **arguments)
{
    char go;
    if (read(gate, &go, 1) == 1) {
        execvp(arguments[0], arguments);
        int cause = errno;
        send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
    }
    _exit(EXIT_FAILED);
}

static int explain(const char *program, int cause, struct error *error)
{
    return error_set(error, "cannot run '%s': %s; check the command after --", program,
                     strerror(cause));
}

/* A slip of the keys should be caught before a new ring has taken an old one's place. */
static bool seems_runnable(const char *program)
{
    const char *path = getenv("PATH");
    if (strchr(program, '/') || !path)
        return access(program, X_OK) == 0 || !strchr(program, '/');
    AUTO_FREE char *folders = alloc_string(path);
    for (char *rest = folders; rest;) {
        const char *folder = strsep(&rest, ":");
        AUTO_FREE char *candidate = alloc_printf("%s/%s", *folder ? folder : ".", program);
        if (access(candidate, F_OK) == 0)
            return true;
    }
    errno = ENOENT;
    return false;
}

int command_fork(struct command *command, char **arguments, struct error *error)
{
    if (!seems_runnable(arguments[0]))
        return explain(arguments[0], errno, error);
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        return error_set(error, "cannot start %s: %s", arguments[0], strerror(errno));
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        run_when_released(ends[1], arguments);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the command's status would be thrown away */
    *command = (struct command){arguments, pid, ends[0]};
    return 0;
}

int command_release(struct command *command, struct error *error)
{
    int cause;
    send(command->gate, "", 1, MSG_NOSIGNAL);
    /* A successful exec closes the other end. */
    if (read(command->gate, &cause, sizeof(cause)) != sizeof(cause))
        return 0;
    return explain(command->arguments[0], cause, error);
}

int command_wait(struct command *command)
{
    int status;
    close(command->gate);
    while (waitpid(command->pid, &status, 0) < 0)
        if (errno != EINTR)
            return EXIT_FAILED;
    command->pid = 0;
    return WIFSIGNALED(status) ? STATUS_OF_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
