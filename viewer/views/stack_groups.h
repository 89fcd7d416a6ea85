/* Where each thread is now. Threads that are at the same lines and in the same state form a group.
 * It is divided by what they wait on, unless that would give many parts, as when each of a thousand
 * ranks waits for its own worker. It is then *mixed*, and its state names no wait.
 * With --locals, threads that have different values are in different groups too. */
#pragma once

#include "viewer/verdict/rank_locations.h"

struct stack_group {
    uint64_t key;                /* the same from one moment to the next, in one tree */
    uint32_t call;               /* in the tree; CALL_ROOT if we have no stack */
    struct thread_summary state; /* of its first thread, with the shortest age of all */
    ARRAY(uint32_t) threads;
    struct process_set processes;
    bool is_mixed;
    bool is_parked; /* and hidden; these groups come last */
};

struct stack_groups {
    ARRAY(struct stack_group) all;
    struct rank_locations locations; /* of the main threads, the odd first; none if ranks are few */
    uint32_t *firsts;                /* by thread, the first thread of its group */
};

/* Their stacks are added to `tree`, which may be zeros or have been used for this before. */
struct stack_groups stack_groups_of(struct analysis *analysis, struct call_tree *tree);
void stack_groups_deinit(struct stack_groups *groups);

/* Whether it drives the job: the main thread of a rank, or of a process without a role. */
bool thread_leads(const struct profile *profile, uint32_t thread);
