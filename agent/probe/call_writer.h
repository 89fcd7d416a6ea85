/* Writes the probes' tallies and stacks to the ring, scaling up those of windows. It borrows the
 * subjects and the encoder; zero-initialise the rest. */
#pragma once

#include "agent/probe/governor.h"
#include "agent/probe/kernel_names.h"
#include "agent/probe/subjects.h"
#include "agent/ring/encoder.h"
#include "common/clock.h"

struct call_writer {
    const struct subjects *subjects;
    struct encoder *encoder;
    struct kernel_names names;
    unsigned short random[3];
};

/* Take the tallies this soon after a process has been probed late. */
#define LATE_JOIN_DOUBT (20 * MILLISECOND)

/* What a batch of tallies covers. */
struct tally_span {
    uint64_t time, elapsed;
    uint64_t window, stands_for; /* the window's length, and that with the rest before it */
    bool has_missed_calls;
    bool is_tail; /* the last window once more, for the time after it */
};

/* Sorts the list, and tells what it says of costs. */
void tallies_weigh(struct tally_list *list, const struct tally_span *span,
                   struct governor_news *news);
/* Once they have been weighed. A tail has no news. */
void call_writer_write_tallies(struct call_writer *writer, const struct tally_list *list,
                               const struct tally_span *span, const struct governor_news *news);

/* `stack` has its thread, time and frames. `scale` is what a window's calls are to be scaled by. */
void call_writer_write_stack(struct call_writer *writer, const struct probe_call *call,
                             struct stack_sample *stack, double scale);
