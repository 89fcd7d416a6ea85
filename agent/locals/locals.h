/* --locals: writes the variables of the user's frames to the ring, for each thread that wall time
 * follows. The job is never paused, so what can be trusted depends on the thread.
 *
 * A *still* thread has been in one wait for a second, or since before we came. Its values are kept
 * if it has not run while we read them, and stand until the wait ends. Any other thread is
 * *moving*: it computes, spins or polls. It is read every few seconds, and a value counts only if
 * the same call had it in the reading before too. The others are marked as changing.
 *
 * Reading takes at most a fiftieth of a core in the long run. A thread whose turn is late keeps its
 * last record, which readers stop trusting by themselves. It borrows all that it is given. */
#pragma once

#include "agent/wall/wall.h"

struct locals;

struct locals *locals_create(const struct wall *wall, const struct ring_header *ring,
                             struct encoder *encoder);
void locals_destroy(struct locals *locals);

/* Call it after each wall_work. */
void locals_work(struct locals *locals);
