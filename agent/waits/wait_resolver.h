/* Says what a sleeping thread waits on: the file, the socket's peer, the pipe's other end, the
 * child or the lock's holder. It starts from a wait_call.h, and goes only through /proc. What it
 * cannot learn within its budget it leaves out, and then asks to be called again. */
#pragma once

#include "agent/job/job.h"
#include "agent/waits/wait_call.h"

struct wait_resolver;

/* It borrows the job. */
struct wait_resolver *wait_resolver_create(const struct job *job);
void wait_resolver_destroy(struct wait_resolver *resolver);

struct waiter {
    const struct stack_process *process;
    pid_t tid;
    uint64_t now;      /* the same for all of one tick */
    uint64_t age;      /* of the wait; UINT64_MAX if it began before attach */
    bool age_is_exact; /* else it may be older */
};

/* Replaces `wait`, whose former content is taken as a hint. Returns when to call again if the same
 * wait goes on, since the other end may change; zero for never. */
uint64_t wait_resolve(struct wait_resolver *resolver, const struct waiter *waiter,
                      const struct wait_call *call, struct stack_wait *wait);
