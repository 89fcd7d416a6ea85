/* The job's surroundings: which CPUs its processes may use, what its cgroup allows, who else takes
 * those CPUs, how often Python collects garbage, and how processes end.
 *
 * All but the ends are read every second or two, and less often for many processes or CPUs. Each
 * reading is written whole, so any part of the ring has them. The cgroup is that of the job's
 * busiest process. Other processes are looked at only while they take a real share of the job's
 * CPUs and its threads wait for one. It borrows the job and the encoder. */
#pragma once

#include "agent/job/job.h"
#include "agent/ring/encoder.h"

struct surroundings_watch;

struct surroundings_watch *surroundings_watch_create(struct job *job, struct encoder *encoder);
void surroundings_watch_destroy(struct surroundings_watch *watch);

/* For each CPU sample. `thread` is NULL for time of threads that came and went unseen. */
void surroundings_watch_note_sample(struct surroundings_watch *watch, struct process *process,
                                    struct stack_thread *thread, uint64_t weight);
/* For a CHANGE_END. */
void surroundings_watch_note_end(struct surroundings_watch *watch, const struct change *change);

/* After each round of the job. It asks for no wake-up of its own. */
void surroundings_watch_work(struct surroundings_watch *watch);
/* After the last round. */
void surroundings_watch_finish(struct surroundings_watch *watch);
