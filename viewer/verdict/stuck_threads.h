/* Whether a thread has stopped, and for how long, as of the last that its source has recorded. */
#pragma once

#include "viewer/verdict/rank_table.h"

struct thread_progress {
    uint32_t thread;
    const struct thread_summary *where;
    struct stack_class class;
    uint64_t length; /* zero if it moves */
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

/* Whether a rank that is outside the collective has stopped too, while the others have been
 * waiting `since` then. */
bool outsider_holds_up(struct stuck_check *check, const struct thread_progress *outsider,
                       uint64_t since);

#define SURELY_STUCK_FROM (30 * SECOND) /* even if the rank that it waits for is moving */
