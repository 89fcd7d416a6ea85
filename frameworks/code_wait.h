/* The waits that are known by a thread's frames, where the kernel sees only a futex or a sleep. */
#pragma once

enum code_wait {
    CODE_WAIT_NONE, /* in a row: the function waits on behalf of its caller, who may be known */
    CODE_WAIT_LOCK,
    CODE_WAIT_SHARED_LOCK, /* or semaphore, of multiprocessing's */
    CODE_WAIT_SEMAPHORE,
    CODE_WAIT_CONDITION,
    CODE_WAIT_EVENT,
    CODE_WAIT_BARRIER,
    CODE_WAIT_JOIN,
    CODE_WAIT_FUTURE,
    CODE_WAIT_QUEUE,
    CODE_WAIT_FULL_QUEUE,
    CODE_WAIT_QUEUE_JOIN,
    CODE_WAIT_CHILD,
    CODE_WAIT_FILE_LOCK,
    CODE_WAIT_RENDEZVOUS,
    CODE_WAIT_MAPPED_FILE, /* by the kernel's frames, and so in no row */
    CODE_WAITS
};
