/* What the order in time of a thread's stacks tells: how long it has stayed in one call. That goes
 * by its latest events only, and by none that have been coarsened. */
#pragma once

#include "viewer/classify/stack_classifier.h"

/* The share of the thread's own time within the window that has any of these marks. */
double stack_order_share_marked(struct stack_classifier *classifier, uint32_t thread,
                                struct window window, unsigned marks);

struct time_in_call {
    uint64_t current; /* how long it has been seen in only this call of a Python function */
    uint64_t longest; /* of the earlier such stays, which it came out of */
};

/* `node` is where the thread is at the window's end. */
struct time_in_call stack_order_time_in_call(struct stack_classifier *classifier, uint32_t thread,
                                             uint32_t node, struct window window);
