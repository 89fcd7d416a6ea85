/* Counts and times calls of the CUDA driver and of the user's own choice of functions, within a
 * budget. Nothing is loaded until a process has such a function. It borrows job and encoder. */
#pragma once

#include "agent/job/job.h"
#include "agent/ring/encoder.h"

struct probes;

struct probe_options {
    bool follows_driver;
    bool times_all;                /* of the user's functions */
    double budget;                 /* a share of a thread's time; 1 counts every call */
    ARRAY(const char *) functions; /* each a valid LIBRARY:SYMBOL */
};

struct probes *probes_create(struct job *job, struct encoder *encoder,
                             const struct probe_options *options);
void probes_destroy(struct probes *probes);

/* Gets ready in advance, if the user has asked for what a command's first calls would be part of.
 */
void probes_expect_command(struct probes *probes);
/* Fails if the job as it is now lacks a function that the user has named, and never had it. */
int probes_check(const struct probes *probes, struct error *error);
bool probes_have_seen_driver(const struct probes *probes);

/* Call it after each drain of the source. Returns the time by which it wants the next call, or
 * zero. */
uint64_t probes_work(struct probes *probes);
/* Writes all that is counted and takes the probes off, until the next call of probes_work. */
void probes_pause(struct probes *probes);

void probes_add_name(struct probes *probes, const struct capture_kernel_name *name);
/* `stack` has its thread, time and frames. */
void probes_add_stack(struct probes *probes, const struct probe_call *call,
                      struct stack_sample *stack);
