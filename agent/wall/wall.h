/* Wall time for every thread of the job. The source keeps each thread's state and totals in a
 * *slot* (capture.h), and marks the slot when it changes. At each *tick*, this visits the marked
 * slots, and wall_thread.h writes their time. A thread that stays in one wait is visited again
 * only now and then, to check on what it waits for.
 * Stacks are read for 20 ms a tick at most, and the rest wait for the next. It borrows all that it
 * is given. */
#pragma once

#include "agent/job/job.h"
#include "agent/ring/encoder.h"
#include "agent/wall/kernel_stack.h"

struct wall;

struct wall *wall_create(struct job *job, struct ring_header *ring, struct encoder *encoder,
                         struct stack_builder *builder, struct kernel_stacks *kernel);
void wall_destroy(struct wall *wall);

/* For each CPU sample, once it is written. */
void wall_note_sample(struct wall *wall, const struct capture_sample *sample,
                      const struct stack_sample *stack);

/* For those who read more of a thread than its stack. The threads are by slot. */
const struct wall_thread *wall_threads(const struct wall *wall, size_t *count);
const struct wall_tick *wall_last_tick(const struct wall *wall);

/* The time of the next tick, or zero if any time will do. */
uint64_t wall_due(const struct wall *wall);

/* Call it after each drain, which began at `drained_until`. It ticks if that is due, and returns
 * the time up to which every open wait is known to have lasted. */
uint64_t wall_work(struct wall *wall, uint64_t drained_until);
/* The same for the last time. */
uint64_t wall_finish(struct wall *wall);
