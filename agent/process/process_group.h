/* The rank that a process has in its own framework's eyes. Lightning's launcher, `mp.spawn` and Ray
 * Train tell a process its number only after it has started, so its variables in /proc do not show
 * it. But it then joins a *process group*, which holds its rank and the number of ranks. This finds
 * that group in the job's memory; while the process is still waiting to join, it takes the numbers
 * that it is joining with. A forked child has a copy of its parent's group: see roles.h.
 *
 * Once the place is found, each look is one system call. Zero-initialise one to start. */
#pragma once

#include "agent/process/rank.h"
#include "agent/python/interpreter.h"
#include "agent/python/value_slot.h"
#include "frameworks/rows.h"

struct process_group {
    struct rank rank; /* its count is zero until it is known; it outlasts the group */
    uint64_t object;  /* of the group that gave it; zero if it is from the joining */

    uint64_t joining_thread; /* the pointer of one that was seen to join since the last look */
    const struct framework_row *row; /* NULL until the framework's library is mapped */
    uint64_t module;
    struct python_slot slot; /* of the default group */
    uint64_t no_group;       /* None, which is there before and after */
    uint64_t looked_at, look_pause, search_due, search_pause;
    unsigned local_rank_tries;
};

/* Call it often; it keeps its own pace. Returns whether the rank has changed. */
bool process_group_look(struct process_group *group, const struct address_space *space,
                        struct interpreter *interpreter);
