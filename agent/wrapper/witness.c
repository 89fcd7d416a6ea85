#include "agent/wrapper/witness.h"

#include "common/error.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RETRY_MS 20

struct witness {
    int socket;
    pid_t wrapper, job; /* zero unless it is the parent */
    bool job_is_stopped, job_has_ended;
    unsigned unanswered; /* reports that the job has continued */
};

int witness_open_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    return signalfd(-1, &all, SFD_CLOEXEC);
}

bool witness_take_signal(siginfo_t *info)
{
    sigset_t all;
    sigfillset(&all);
    return sigtimedwait(&all, info, &(struct timespec){0}) > 0;
}

static void report(const struct witness *witness, int kind, siginfo_t info)
{
    struct witness_report message = {kind, getpid(), info};
    send(witness->socket, &message, sizeof(message), MSG_NOSIGNAL);
}

static bool job_changes(const struct witness *witness, int how, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return witness->job && !witness->job_has_ended &&
           waitid(P_PID, witness->job, info, how | WNOHANG) == 0 && info->si_pid;
}

/* A stopped wrapper reads nothing. Signals then stay pending, or we could be stuck in a report. */
static bool has_room(const struct witness *witness)
{
    return poll(&(struct pollfd){witness->socket, POLLOUT, 0}, 1, 0) == 1;
}

static void report_news(struct witness *witness, bool wrapper_is_reading)
{
    siginfo_t info;
    while ((wrapper_is_reading || has_room(witness)) && witness_take_signal(&info))
        if (info.si_signo != SIGCHLD || info.si_code <= SI_USER)
            report(witness, REPORT_SIGNAL, info);
    while (job_changes(witness, WSTOPPED | WCONTINUED, &info)) {
        witness->job_is_stopped = info.si_code != CLD_CONTINUED;
        witness->unanswered += !witness->job_is_stopped;
        report(witness, witness->job_is_stopped ? REPORT_STOPPED : REPORT_CONTINUED, info);
    }
    if (job_changes(witness, WEXITED | WNOWAIT, &info)) {
        witness->job_has_ended = true;
        report(witness, REPORT_ENDED, info);
    }
}

/* The wrapper stops itself when the job stops. It may do so just after any one SIGCONT of ours, so
 * they are repeated until it answers. */
static bool must_wake_wrapper(const struct witness *witness)
{
    return witness->job_has_ended || (witness->unanswered && !witness->job_is_stopped);
}

/* Returns when the wrapper has closed its end. */
static void serve(struct witness *witness)
{
    int signals = witness_open_signals();
    for (;;) {
        report_news(witness, false);
        bool is_full = !has_room(witness), must_wake = must_wake_wrapper(witness);
        struct pollfd waits[] = {{witness->socket, POLLIN, 0}, {is_full ? -1 : signals, POLLIN, 0}};
        if (poll(waits, 2, is_full || must_wake ? RETRY_MS : -1) == 0 && must_wake)
            kill(witness->wrapper, SIGCONT);
        if (!waits[0].revents)
            continue;
        enum witness_request request;
        if (recv(witness->socket, &request, sizeof(request), 0) != sizeof(request))
            return;
        if (request == WITNESS_IS_AWAKE) {
            witness->unanswered--;
        } else {
            report_news(witness, true);
            report(witness, REPORT_DONE, (siginfo_t){0});
        }
    }
}

_Noreturn void witness_run(int wrapper_socket)
{
    serve(&(struct witness){.socket = wrapper_socket});
    _exit(EXIT_DONE);
}

_Noreturn void witness_run_as_parent(int wrapper_socket, pid_t wrapper, int agent_socket, pid_t job)
{
    struct witness witness = {.socket = wrapper_socket, .wrapper = wrapper, .job = job};
    /* These may be older than the job, which has no handlers yet for a second one to run. */
    for (siginfo_t early; witness_take_signal(&early);)
        continue;
    report(&witness, REPORT_STARTED, (siginfo_t){.si_pid = job});
    serve(&witness);
    if (!witness.job_has_ended)
        shutdown(agent_socket, SHUT_WR);
    for (char none; read(agent_socket, &none, 1) < 0 && errno == EINTR;)
        continue;
    waitpid(job, NULL, 0);
    _exit(EXIT_DONE);
}
