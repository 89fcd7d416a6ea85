/* A thread names its children and its fellow threads by their numbers in its own PID namespace.
 * These find the same tasks by the agent's numbers, which all views show. */
#pragma once

#include "agent/waits/search_budget.h"

#include <sys/types.h>

struct found_task {
    pid_t id;       /* zero for none */
    bool is_absent; /* the search was complete */
    unsigned count; /* of the children that a wait for any is on, if that is known */
};

/* For a `number` of zero, the process's only child, if it has just one. `tid` is the thread that
 * waits, and `guess` an earlier answer or zero. */
struct found_task task_find_child(struct search_budget *budget, pid_t pid, pid_t tid, pid_t number,
                                  pid_t guess);
struct found_task task_find_thread(struct search_budget *budget, pid_t pid, pid_t number,
                                   pid_t guess);
