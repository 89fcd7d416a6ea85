#include "agent/wrapper/relay.h"

#include "agent/os/procfs.h"
#include "common/clock.h"

#include <string.h>
#include <unistd.h>

#define HOLD (50 * MILLISECOND)
#define HOLD_MAX (500 * MILLISECOND)
#define HELD_MAX 4096 /* past this, the oldest are judged by what is known of them */

#define WHOLE_GROUP (RECEIVER_WRAPPER | RECEIVER_IN_GROUP)

static bool is_stop(int number)
{
    return number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
}

/* As in the kernel, a stop and a SIGCONT each discard the other while it is pending. */
static void discard_opposites(struct relay *relay, int number)
{
    size_t kept = 0;
    array_each (held, &relay->held) {
        int other = held->info.si_signo;
        if (!(number == SIGCONT && is_stop(other)) && !(other == SIGCONT && is_stop(number)))
            relay->held.items[kept++] = *held;
    }
    relay->held.count = kept;
}

void relay_note(struct relay *relay, enum receiver receiver, const siginfo_t *info, pid_t job)
{
    bool is_known = false;
    bool is_one_for_one = receiver == RECEIVER_WRAPPER || info->si_signo >= SIGRTMIN;
    if (receiver == RECEIVER_WRAPPER)
        discard_opposites(relay, info->si_signo);
    array_each (held, &relay->held) {
        if (held->info.si_signo != info->si_signo || (held->receivers & receiver))
            continue;
        held->receivers |= receiver;
        is_known = true;
        if (is_one_for_one)
            break;
    }
    uint64_t now = clock_now();
    if (!is_known)
        array_push(&relay->held,
                   (struct held_signal){*info, receiver, getpgid(job) == job, now, now + HOLD});
}

uint64_t relay_due(const struct relay *relay)
{
    if (!relay->held.count)
        return 0;
    return relay->held.count > HELD_MAX ? relay->held.items[0].since : relay->held.items[0].due;
}

/* Whether a process sent it, and not the kernel. */
static bool has_sender(const siginfo_t *info)
{
    return (info->si_code == SI_USER || info->si_code == SI_QUEUE) && info->si_pid;
}

/* On a busy machine, a sender that goes from process to process may be kept waiting for a CPU. */
static bool may_still_be_sending(const siginfo_t *info)
{
    struct task_stat stat;
    AUTO_FOLDER DIR *threads = has_sender(info) ? procfs_threads(info->si_pid) : NULL;
    for (pid_t tid; (tid = procfs_next_number(threads));)
        if (procfs_stat(tid, &stat) && stat.letter == 'R')
            return true;
    return false;
}

/* A job that makes itself a group's leader leaves ours. Started in our place as the leader, it
 * would have stayed where it was, and would get what is sent there. */
static bool is_for_own_group(const struct held_signal *held)
{
    return held->receivers == WHOLE_GROUP && held->job_had_own_group && getpgrp() == getpid();
}

static bool is_settled(const struct held_signal *held)
{
    return (held->receivers & WHOLE_GROUP) == WHOLE_GROUP && !is_for_own_group(held);
}

static void send_on(const struct held_signal *held, pid_t job)
{
    const siginfo_t *info = &held->info;
    int number = info->si_signo;
    if (is_for_own_group(held)) {
        killpg(job, number);
    } else if ((held->receivers & WHOLE_GROUP) == RECEIVER_WRAPPER) {
        if (info->si_code == SI_QUEUE)
            sigqueue(job, number, info->si_value);
        else
            kill(job, number);
    } else if (held->receivers == RECEIVER_IN_GROUP && has_sender(info) && info->si_pid == job &&
               getppid() && number != SIGCONT && !is_stop(number)) {
        kill(getppid(), number); /* the job meant it for its parent */
    }
}

void relay_await_senders(struct relay *relay, uint64_t time)
{
    array_each (held, &relay->held)
        if (held->due <= time && time < held->since + HOLD_MAX && !is_settled(held) &&
            may_still_be_sending(&held->info))
            held->due = time + HOLD;
}

void relay_send(struct relay *relay, uint64_t time, pid_t job)
{
    size_t done = 0;
    array_each (held, &relay->held) {
        if (held->due > time && relay->held.count - done <= HELD_MAX)
            break;
        send_on(held, job);
        done++;
    }
    relay->held.count -= done;
    if (done)
        memmove(relay->held.items, relay->held.items + done,
                relay->held.count * sizeof(struct held_signal));
}
