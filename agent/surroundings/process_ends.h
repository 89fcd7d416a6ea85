/* Writes how each process of the job has ended.
 *
 * BPF reports the status from the exit itself, with the kernel's mark of a process that it killed
 * for memory. The other sources only notice that a process is exiting. Its status is then in its
 * `stat` file until its parent reaps it, which a waiting parent does at once. From Linux 6.15 a
 * pidfd that was opened earlier still has it afterwards. If both fail, the end is written as not
 * known. The command of `profagent -- COMMAND` is not reaped before the agent is done. */
#pragma once

#include "agent/job/job.h"
#include "agent/ring/encoder.h"
#include "agent/surroundings/oom_kills.h"

struct process_ends {
    struct job *job; /* borrowed, like the encoder */
    struct encoder *encoder;
    struct oom_kills oom_kills;
};

/* For a CHANGE_END. */
void process_ends_note(struct process_ends *ends, const struct change *change);
/* After each round of the job. */
void process_ends_write(struct process_ends *ends);
/* After the last round. It may wait a second for a process that is in the middle of its exit. */
void process_ends_finish(struct process_ends *ends);
