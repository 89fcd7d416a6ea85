#include "agent/wrapper/signal_reporter.h"

#include "common/error.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define RETRY_MS 20

struct reporter {
    int socket;
    pid_t wrapper, job; /* zero unless it is the parent */
    bool job_is_stopped, job_has_ended;
    unsigned unanswered; /* reports that the job has continued */
};

int open_pending_signals(void)
{
    sigset_t all;
    sigfillset(&all);
    return signalfd(-1, &all, SFD_CLOEXEC);
}

bool take_pending_signal(siginfo_t *info)
{
    sigset_t all;
    sigfillset(&all);
    return sigtimedwait(&all, info, &(struct timespec){0}) > 0;
}

static void report(const struct reporter *reporter, int kind, siginfo_t info)
{
    struct report message = {kind, getpid(), info};
    send(reporter->socket, &message, sizeof(message), MSG_NOSIGNAL);
}

static bool job_changes(const struct reporter *reporter, int how, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return reporter->job && !reporter->job_has_ended &&
           waitid(P_PID, reporter->job, info, how | WNOHANG) == 0 && info->si_pid;
}

/* A stopped wrapper reads nothing. Signals then stay pending, or we could be stuck in a report. */
static bool has_room(const struct reporter *reporter)
{
    return poll(&(struct pollfd){reporter->socket, POLLOUT, 0}, 1, 0) == 1;
}

static void report_news(struct reporter *reporter, bool wrapper_is_reading)
{
    siginfo_t info;
    while ((wrapper_is_reading || has_room(reporter)) && take_pending_signal(&info))
        if (info.si_signo != SIGCHLD || info.si_code <= SI_USER)
            report(reporter, REPORT_SIGNAL, info);
    while (job_changes(reporter, WSTOPPED | WCONTINUED, &info)) {
        reporter->job_is_stopped = info.si_code != CLD_CONTINUED;
        reporter->unanswered += !reporter->job_is_stopped;
        report(reporter, reporter->job_is_stopped ? REPORT_STOPPED : REPORT_CONTINUED, info);
    }
    if (job_changes(reporter, WEXITED | WNOWAIT, &info)) {
        reporter->job_has_ended = true;
        report(reporter, REPORT_ENDED, info);
    }
}

/* The wrapper stops itself when the job stops. It may do so just after any one SIGCONT of ours, so
 * they are repeated until it answers. */
static bool must_wake_wrapper(const struct reporter *reporter)
{
    return reporter->job_has_ended || (reporter->unanswered && !reporter->job_is_stopped);
}

/* Returns when the wrapper has closed its end. */
static void serve(struct reporter *reporter)
{
    int signals = open_pending_signals();
    for (;;) {
        report_news(reporter, false);
        bool is_full = !has_room(reporter), must_wake = must_wake_wrapper(reporter);
        struct pollfd waits[] = {{reporter->socket, POLLIN, 0},
                                 {is_full ? -1 : signals, POLLIN, 0}};
        if (poll(waits, 2, is_full || must_wake ? RETRY_MS : -1) == 0 && must_wake)
            kill(reporter->wrapper, SIGCONT);
        if (!waits[0].revents)
            continue;
        enum reporter_request request;
        if (recv(reporter->socket, &request, sizeof(request), 0) != sizeof(request))
            return;
        if (request == REPORTER_IS_AWAKE) {
            reporter->unanswered--;
        } else {
            report_news(reporter, true);
            report(reporter, REPORT_DONE, (siginfo_t){0});
        }
    }
}

_Noreturn void reporter_run(int wrapper_socket)
{
    serve(&(struct reporter){.socket = wrapper_socket});
    _exit(EXIT_DONE);
}

_Noreturn void reporter_run_as_parent(int wrapper_socket, pid_t wrapper, int agent_socket,
                                      pid_t job)
{
    struct reporter reporter = {.socket = wrapper_socket, .wrapper = wrapper, .job = job};
    /* These may be older than the job, which has no handlers yet for a second one to run. */
    for (siginfo_t early; take_pending_signal(&early);)
        continue;
    report(&reporter, REPORT_STARTED, (siginfo_t){.si_pid = job});
    serve(&reporter);
    if (!reporter.job_has_ended)
        shutdown(agent_socket, SHUT_WR);
    for (char none; read(agent_socket, &none, 1) < 0 && errno == EINTR;)
        continue;
    waitpid(job, NULL, 0);
    _exit(EXIT_DONE);
}
