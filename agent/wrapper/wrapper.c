#include "agent/wrapper/wrapper.h"

#include "agent/os/end_watch.h"
#include "agent/wrapper/relay.h"
#include "agent/wrapper/signal_reporter.h"
#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define STATUS_OF_SIGNAL 128 /* plus its number, as shells report it */
#define ANSWER_PATIENCE_MS 200
#define LAST_WAIT (2 * SECOND) /* for the recording, if we are told to end after the job has */

struct reporter_link {
    enum receiver receiver;
    int socket; /* negative if there is no such reporter */
    pid_t pid;  /* of the parent, zero until the job has started */
    unsigned unanswered;
};

struct wrapper {
    pid_t agent, job; /* zero when it has ended, and until it has started */
    int signals, job_watch;
    struct reporter_link in_group, out_of_group;
    struct relay relay;
    int stop; /* the signal that has stopped the job, until we have stopped too */
    bool has_lost_parent, job_has_ended;
    siginfo_t job_end; /* as from waitid; zero if unknown */
    uint64_t leave_at;
};

static int open_link(int ends[2])
{
    return socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
}

static void close_link(struct reporter_link *link)
{
    close_indirect(&link->socket);
    *link = (struct reporter_link){.receiver = link->receiver, .socket = -1};
}

static void start_reporter(struct wrapper *wrapper, struct reporter_link *link)
{
    int ends[2];
    if (open_link(ends) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        close_link(&wrapper->in_group);
        close_link(&wrapper->out_of_group);
        if (link == &wrapper->out_of_group)
            setsid();
        reporter_run(ends[1]);
    }
    close(ends[1]);
    *link = (struct reporter_link){link->receiver, ends[0], pid, 0};
    if (pid < 0)
        close_link(link);
}

static void send_request(const struct reporter_link *link, enum reporter_request request)
{
    send(link->socket, &request, sizeof(request), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void end_job(struct wrapper *wrapper, siginfo_t how)
{
    wrapper->job_has_ended = true;
    wrapper->job_end = how;
    pid_t reporter = wrapper->out_of_group.pid;
    close_link(&wrapper->in_group);
    close_link(&wrapper->out_of_group);
    /* We wait for both, and either may have been stopped. */
    if (wrapper->agent)
        kill(wrapper->agent, SIGCONT);
    if (reporter && kill(reporter, SIGCONT) == 0)
        waitpid(reporter, NULL, 0);
}

/* As process 1 we inherit every orphan, and the job too if its parent is killed. */
static void reap_children(struct wrapper *wrapper)
{
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG) < 0 || !child.si_pid)
            return;
        if (child.si_pid == wrapper->job && !wrapper->job_has_ended)
            end_job(wrapper, child);
        if (child.si_pid != wrapper->agent)
            continue;
        wrapper->agent = 0;
        struct error news;
        error_format(&news, "the agent died (%s); the command is unharmed",
                     strsignal(child.si_status));
        if (child.si_code != CLD_EXITED)
            error_print(&news);
    }
}

static bool is_from_us(const struct wrapper *wrapper, const siginfo_t *info)
{
    if (info->si_code > SI_USER)
        return info->si_signo == SIGCHLD;
    return info->si_pid && (info->si_pid == getpid() || info->si_pid == wrapper->in_group.pid);
}

static void take_signals(struct wrapper *wrapper)
{
    for (siginfo_t info; take_pending_signal(&info);) {
        int number = info.si_signo;
        if (!wrapper->job_has_ended && !is_from_us(wrapper, &info))
            relay_note(&wrapper->relay, RECEIVER_WRAPPER, &info, wrapper->job);
        if (wrapper->job_has_ended && !wrapper->leave_at &&
            (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT))
            wrapper->leave_at = clock_now() + LAST_WAIT;
    }
}

static void take_report(struct wrapper *wrapper, struct reporter_link *link,
                        const struct report *report)
{
    struct error ignored;
    take_signals(wrapper);
    switch (report->kind) {
    case REPORT_SIGNAL:
        if (!is_from_us(wrapper, &report->info))
            relay_note(&wrapper->relay, link->receiver, &report->info, wrapper->job);
        break;
    case REPORT_DONE:
        link->unanswered--;
        break;
    case REPORT_STARTED:
        link->pid = report->reporter;
        wrapper->job = report->info.si_pid;
        wrapper->job_watch = end_watch_open(wrapper->job, &ignored);
        break;
    case REPORT_STOPPED:
        wrapper->stop = report->info.si_status;
        break;
    case REPORT_CONTINUED:
        wrapper->stop = 0;
        send_request(link, REPORTER_IS_AWAKE);
        break;
    case REPORT_ENDED:
        end_job(wrapper, report->info);
        break;
    }
}

/* For one that has been killed. Nothing can take the place of the job's parent as its parent. */
static void replace_reporter(struct wrapper *wrapper, struct reporter_link *link)
{
    close_link(link);
    wrapper->has_lost_parent |= link == &wrapper->in_group;
    if (wrapper->has_lost_parent && !wrapper->job)
        end_job(wrapper, (siginfo_t){.si_code = CLD_EXITED, .si_status = EXIT_FAILED});
    else
        start_reporter(wrapper, link);
}

static void take_reports(struct wrapper *wrapper, struct reporter_link *link)
{
    while (link->socket >= 0) {
        struct report report;
        ssize_t size = recv(link->socket, &report, sizeof(report), MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size == sizeof(report))
            take_report(wrapper, link, &report);
        else
            replace_reporter(wrapper, link);
    }
}

/* Takes all that a reporter has to report. One that does not answer has been stopped, and is
 * woken. */
static void flush_reports(struct wrapper *wrapper, struct reporter_link *link)
{
    link->unanswered++;
    send_request(link, REPORTER_REPORT_ALL);
    while (link->socket >= 0 && link->unanswered) {
        if (poll(&(struct pollfd){link->socket, POLLIN, 0}, 1, ANSWER_PATIENCE_MS) == 0 &&
            (!link->pid || kill(link->pid, SIGCONT) < 0))
            return;
        take_reports(wrapper, link);
    }
}

static void pass_signals_on(struct wrapper *wrapper)
{
    uint64_t due = relay_due(&wrapper->relay), now = clock_now();
    if (!due || due > now)
        return;
    relay_await_senders(&wrapper->relay, now);
    flush_reports(wrapper, &wrapper->in_group);
    flush_reports(wrapper, &wrapper->out_of_group);
    take_signals(wrapper);
    if (!wrapper->job_has_ended)
        relay_send(&wrapper->relay, now, wrapper->job);
}

static void raise_by_default(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    signal(number, SIG_DFL);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    sigprocmask(SIG_BLOCK, &only, NULL);
}

/* For a job that has made a group of its own, where in our place it would have kept the terminal.
 */
static bool hand_terminal_to(pid_t job)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return getpgid(job) == job && tcgetpgrp(terminal) == getpid() &&
           tcsetpgrp(terminal, job) == 0 && killpg(job, SIGCONT) == 0;
}

/* A shell sees only us stop. But first, a SIGCONT that we hold may show that the stop is over. */
static void stop_with_job(struct wrapper *wrapper)
{
    if (!wrapper->stop || relay_due(&wrapper->relay))
        return;
    flush_reports(wrapper, &wrapper->in_group);
    int number = wrapper->stop;
    if (!number || relay_due(&wrapper->relay) || wrapper->job_has_ended || wrapper->has_lost_parent)
        return;
    wrapper->stop = 0;
    if ((number != SIGTTIN && number != SIGTTOU) || !hand_terminal_to(wrapper->job))
        raise_by_default(number);
}

/* Its parent reports the job's end, unless that is stopped or dead. */
static void check_job(struct wrapper *wrapper)
{
    if (!end_watch_confirm(wrapper->job, wrapper->job_watch))
        return;
    flush_reports(wrapper, &wrapper->in_group);
    reap_children(wrapper);
    if (wrapper->has_lost_parent && !wrapper->job_has_ended)
        end_job(wrapper, (siginfo_t){0});
}

static void wait_for_news(struct wrapper *wrapper)
{
    struct pollfd waits[] = {{wrapper->job_has_ended ? -1 : wrapper->job_watch, POLLIN, 0},
                             {wrapper->signals, POLLIN, 0},
                             {wrapper->in_group.socket, POLLIN, 0},
                             {wrapper->out_of_group.socket, POLLIN, 0}};
    uint64_t due = wrapper->job_has_ended ? wrapper->leave_at
                   : wrapper->job         ? relay_due(&wrapper->relay)
                                          : 0;
    uint64_t now = clock_now();
    poll(waits, COUNT_OF(waits), !due ? -1 : due > now ? (int)((due - now) / MILLISECOND) + 1 : 0);
    take_signals(wrapper);
    take_reports(wrapper, &wrapper->in_group);
    take_reports(wrapper, &wrapper->out_of_group);
    if (waits[0].revents && !wrapper->job_has_ended)
        check_job(wrapper);
    reap_children(wrapper);
}

/* Process 1 cannot die of its own signal, and exits as a shell would. */
static _Noreturn void end_like(const siginfo_t *job)
{
    if (!job->si_code) {
        error_print(&(struct error){"the command's status is unknown: its parent was killed"});
        _exit(EXIT_FAILED);
    }
    if (job->si_code == CLD_EXITED)
        _exit(job->si_status);
    prctl(PR_SET_DUMPABLE, 0ul); /* our core file would replace the job's */
    raise_by_default(job->si_status);
    _exit(STATUS_OF_SIGNAL + job->si_status);
}

static _Noreturn void wrap(pid_t agent, int parent_socket)
{
    struct wrapper wrapper = {
        .agent = agent,
        .signals = open_pending_signals(),
        .job_watch = -1,
        .in_group = {.receiver = RECEIVER_IN_GROUP, .socket = parent_socket},
        .out_of_group = {.receiver = RECEIVER_OUT_OF_GROUP, .socket = -1},
    };
    if (getpgrp() == getpid())
        start_reporter(&wrapper, &wrapper.out_of_group);
    while (!wrapper.job_has_ended) {
        wait_for_news(&wrapper);
        if (wrapper.job && !wrapper.job_has_ended) {
            pass_signals_on(&wrapper);
            stop_with_job(&wrapper);
        }
    }
    while (wrapper.agent && (!wrapper.leave_at || clock_now() < wrapper.leave_at))
        wait_for_news(&wrapper);
    end_like(&wrapper.job_end);
}

int wrapper_start(struct command *command, char **arguments, struct error *error)
{
    *command = (struct command){.arguments = arguments};
    inheritance_init(&command->inheritance);
    int ends[2];
    pid_t wrapper = getpid(), agent = open_link(ends) < 0 ? -1 : fork();
    if (agent < 0)
        return error_set(error, "cannot start %s: %s", arguments[0], strerror(errno));
    close(ends[agent ? 1 : 0]);
    if (agent == 0)
        return command_fork(command, ends[1], wrapper, error);
    inheritance_deinit(&command->inheritance);
    wrap(agent, ends[0]);
}
