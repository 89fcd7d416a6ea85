/* Writes the probes' tallies and stacks to the ring, scaling up those of windows. It borrows the
 * subjects and the encoder; zero-initialise the rest. */
#pragma once

#include "agent/probe/kernel_names.h"
#include "agent/probe/subjects.h"
#include "agent/probe/tallies.h"
#include "agent/ring/encoder.h"
#include "common/clock.h"

struct call_writer {
    const struct subjects *subjects;
    struct encoder *encoder;
    struct kernel_names names;
    unsigned short random[3];
    bool was_unprobed[PROBE_FUNCTIONS]; /* for a time, which its next count must tell of */
    /* For each function: the sums of the rates that its windows have seen, and of their squares. */
    struct rate_sums {
        double windows, rates, squares;
    } rate_sums[PROBE_FUNCTIONS];
};

/* Take the tallies this soon after a process has been probed late. */
#define LATE_JOIN_DOUBT (20 * MILLISECOND)

/* After tallies_weigh. A tail has no news. */
void call_writer_write_tallies(struct call_writer *writer, const struct tally_list *list,
                               const struct tally_span *span, const struct governor_news *news);

/* `stack` has its thread, time and frames. `scale` is what a window's calls are to be scaled by. */
void call_writer_write_stack(struct call_writer *writer, const struct probe_call *call,
                             struct stack_sample *stack, double scale);
