#include "agent/job/command.h"

#include "agent/host/invoker.h"
#include "common/alloc.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int explain(const char *program, int cause, struct error *error)
{
    bool path_is_sudos = cause == ENOENT && invoker_get().user && !strchr(program, '/');
    return error_set(error, "cannot run '%s': %s; %s", program, strerror(cause),
                     path_is_sudos ? "sudo may have reset PATH, so give the command's full path"
                                   : "check the command after --");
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

/* It tells of each step: an errno, or zero. */
static bool tell(int gate, bool has_worked)
{
    int cause = has_worked ? 0 : errno;
    send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
    return has_worked;
}

static int hear(int gate)
{
    int cause;
    return read(gate, &cause, sizeof(cause)) == sizeof(cause) ? cause : 0;
}

static _Noreturn void run_when_released(int gate, char **arguments)
{
    char go;
    if (tell(gate, invoker_become()) && tell(gate, seems_runnable(arguments[0])) &&
        read(gate, &go, 1) == 1) {
        execvp(arguments[0], arguments);
        tell(gate, false);
    }
    _exit(EXIT_FAILED);
}

static int await_readiness(const struct command *command, struct error *error)
{
    int cause = hear(command->gate);
    if (cause)
        return error_set(error,
                         "cannot start '%s' as the user who ran sudo: %s; to run it as root, "
                         "unset SUDO_UID",
                         command->arguments[0], strerror(cause));
    cause = hear(command->gate);
    return cause ? explain(command->arguments[0], cause, error) : 0;
}

int command_fork(struct command *command, char **arguments, struct error *error)
{
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        return error_set(error, "cannot start %s: %s", arguments[0], strerror(errno));
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        run_when_released(ends[1], arguments);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the command's status would be thrown away */
    *command = (struct command){arguments, pid, ends[0]};
    if (await_readiness(command, error) == 0)
        return 0;
    command_wait(command);
    return -1;
}

int command_release(struct command *command, struct error *error)
{
    send(command->gate, "", 1, MSG_NOSIGNAL);
    int cause = hear(command->gate); /* a successful exec closes the other end */
    return cause ? explain(command->arguments[0], cause, error) : 0;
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
