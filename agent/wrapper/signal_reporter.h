/* A reporter is a small process that tells the wrapper of every signal that it gets, and does
 * nothing else about them; relay.h says why. The job's parent is a reporter that also tells of the
 * job.
 *
 * Each talks to the wrapper over a socket that keeps messages apart, and all its signals must be
 * blocked. It ends when that socket is closed, but the parent never ends before the job. */
#pragma once

#include <signal.h>
#include <stdbool.h>

enum reporter_request {
    REPORTER_REPORT_ALL, /* answered by REPORT_DONE, after all else that there is to report */
    REPORTER_IS_AWAKE,   /* the answer to REPORT_CONTINUED */
};

struct report {
    enum {
        REPORT_SIGNAL,
        REPORT_DONE,
        REPORT_STARTED, /* `info.si_pid` is the job */
        REPORT_STOPPED, /* this and the next two have the `info` of waitid */
        REPORT_CONTINUED,
        REPORT_ENDED,
    } kind;
    pid_t reporter;
    siginfo_t info;
};

/* Returns a descriptor that is readable while a signal is pending. */
int open_pending_signals(void);
/* Takes one of this process's pending signals, if there is any. */
bool take_pending_signal(siginfo_t *info);

_Noreturn void reporter_run(int wrapper_socket);
/* The parent shuts `agent_socket` down if the wrapper dies before the job. It keeps the ended job
 * as a zombie until both sockets are closed, so that its number and its times stay its own. */
_Noreturn void reporter_run_as_parent(int wrapper_socket, pid_t wrapper, int agent_socket,
                                      pid_t job);
