/* Who holds the pthread mutex that a thread waits for. Anything may be a futex, so the call's
 * arguments and all the words of glibc's mutex must have the values of one that is contended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct mutex_owner {
    pid_t number; /* in the thread's PID namespace; zero if the futex is no such mutex */
    bool is_sure; /* else it is a mutex only if the process has a thread of that number */
};

/* `arguments` are those of the thread's call of futex. */
struct mutex_owner mutex_owner_read(pid_t tid, const uint64_t *arguments);
