/* Writes the statistics and stacks of calls to the ring, scaling up those of windows. It borrows
 * the targets and the encoder; zero-initialise the rest. */
#pragma once

#include "agent/probe/call_stats.h"
#include "agent/probe/gpu_kernel_names.h"
#include "agent/probe/probe_targets.h"
#include "agent/ring/encoder.h"
#include "common/clock.h"

struct call_writer {
    const struct probe_targets *targets;
    struct encoder *encoder;
    struct gpu_kernel_names names;
    unsigned short random[3];
    bool has_failed[PROBE_FUNCTIONS]; /* so only a window that sees results knows its bytes */
    /* For each function: the sums of the rates that its windows have seen, and of their squares. */
    struct rate_sums {
        double windows, rates, squares;
    } rate_sums[PROBE_FUNCTIONS];
};

/* Take the statistics this soon after a process has been probed late. */
#define LATE_JOIN_DOUBT (20 * MILLISECOND)

/* Call it after call_stats_sum_costs. For a tail, `costs` is NULL. */
void call_writer_write_stats(struct call_writer *writer, const struct stats_list *list,
                             const struct stats_span *span, const struct probe_costs *costs);

/* Tells the viewer that the probes were off for that long, until now. */
void call_writer_write_gap(struct call_writer *writer, uint64_t length);

/* `stack` has its thread, time and frames. `scale` is what a window's calls are to be scaled by. */
void call_writer_write_stack(struct call_writer *writer, const struct probe_call *call,
                             struct stack_sample *stack, double scale);
