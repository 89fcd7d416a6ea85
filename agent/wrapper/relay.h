/* Decides which of the wrapper's signals the job has yet to get.
 *
 * A signal does not say whether it was sent to one process, to a process group, or to every process
 * in turn, as Slurm, systemd and pkill send theirs. Only in the first case must the wrapper pass it
 * on. So it holds each signal for a moment, and notes which other processes of ours get it too.
 *
 * The kernel merges an ordinary signal with a pending one of the same number, and may do so in one
 * receiver and not in another. A reporter's signal therefore accounts for all of its number that
 * are held. Real-time signals are never merged, and are matched one for one. */
#pragma once

#include "common/alloc.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum receiver {
    RECEIVER_WRAPPER = 1,
    RECEIVER_IN_GROUP = 2,     /* a reporter in the wrapper's process group */
    RECEIVER_OUT_OF_GROUP = 4, /* one outside it */
};

struct held_signal {
    siginfo_t info;
    unsigned receivers;
    bool job_had_own_group;
    uint64_t since, due;
};

/* Zero-initialise one to start. */
struct relay {
    ARRAY(struct held_signal) held; /* oldest first */
};

/* Note all of the wrapper's own pending signals before one that a reporter has reported. */
void relay_note(struct relay *relay, enum receiver receiver, const siginfo_t *info, pid_t job);
/* When the oldest one's wait is over; zero if none is held. */
uint64_t relay_due(const struct relay *relay);
/* Of those that are due at `time`, holds on to any whose sender may not have finished. */
void relay_await_senders(struct relay *relay, uint64_t time);
/* Sends the rest to whoever lacks them. Between the two calls, the reporters must report all that
 * they have got: a sender that had finished before they were asked has none left to send. */
void relay_send(struct relay *relay, uint64_t time, pid_t job);
