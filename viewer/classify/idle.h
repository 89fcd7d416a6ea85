/* Tells a helper thread that has nothing to do from a thread that is stuck. A sleep is idle if it
 * is in native code, or in the standard library's ways to wait for work. One at a line of the
 * user's own, or on a lock, is not: it may be just what they are looking for. A thread that is
 * nearly always idle is "parked", and the views hide it by default. */
#pragma once

#include "viewer/names/names.h"

#define PARKED_BELOW 0.01 /* of its time spent on anything but idle sleep */

static inline bool time_is_parked(uint64_t idle, uint64_t total)
{
    return (double)idle > (1 - PARKED_BELOW) * (double)total;
}

static inline bool activity_may_be_idle(struct activity activity)
{
    return activity.state == RING_THREAD_SLEEPING && !(activity.flags & ~RING_STOPPED);
}

/* For a thread that sleeps at that node. */
bool stack_is_idle(const struct profile *profile, struct names *names, uint32_t node);
