/* Whether a thread is stuck, as of the last that its source has recorded. It is if one wait has
 * lasted some seconds, and twice as long as any earlier stay in one function. A spin in the driver
 * and polling in a collective count as waits. Where the history cannot tell, it is not stuck. */
#pragma once

#include "viewer/verdict/rank_table.h"

struct thread_progress {
    uint32_t thread;
    const struct thread_summary *where;
    struct stack_class class;
    uint64_t length; /* for which it has been stuck; zero if it moves */
    bool waits_for_others;
};

/* Zero-initialise one, with its analysis, to start; and free `last_returns`. */
struct stuck_check {
    struct analysis *analysis;
    uint64_t *last_returns; /* by thread: when a probed call was last reported */
};

struct thread_progress trainer_progress(struct stuck_check *check, const struct trainer *trainer);
/* Zero unless it is a main thread that has waited long for a lock. */
uint64_t time_stuck_on_lock(struct stuck_check *check, uint32_t thread);

/* Whether a rank that is outside the collective has stopped too, in the time `since` the others
 * all began to wait. */
bool outsider_holds_up(struct stuck_check *check, const struct thread_progress *outsider,
                       uint64_t since);

#define SURELY_STUCK_FROM (30 * SECOND) /* even if the rank that it waits for is moving */
