/* Whether a thread has stopped, and for how long, as of the last that its source has recorded. */
#pragma once

#include "viewer/verdict/ranks.h"

struct standstill {
    uint32_t thread;
    const struct thread_summary *where;
    struct stack_class reading;
    uint64_t length; /* zero if it moves */
    bool waits_for_others;
};

/* Zero-initialise one, with its analysis, to start; and free `last_returns`. */
struct stopwatch {
    struct analysis *analysis;
    uint64_t *last_returns; /* by thread: when a probed call was last reported */
};

struct standstill standstill_of_trainer(struct stopwatch *watch, const struct trainer *trainer);
/* Zero unless it is a main thread that has waited long for a lock. */
uint64_t standstill_on_lock(struct stopwatch *watch, uint32_t thread);

/* Whether a rank that is outside the collective has stopped too, while the others have been
 * waiting `since` then. */
bool standstill_holds_up(struct stopwatch *watch, const struct standstill *outsider,
                         uint64_t since);

#define SURELY_STUCK_FROM (30 * SECOND) /* even if the rank that it waits for is moving */
