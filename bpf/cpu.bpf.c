// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The CPU sampler: runs at each tick of each CPU's clock, and copies what the agent needs to
 * rebuild the interrupted thread's stack. */
#include "sample.h"
#include "slots.h"

__u32 sample_weight; /* the agent keeps it at the clocks' current period */

struct tick {
    struct pt_regs interrupted;
};

SEC("perf_event")
int on_tick(struct tick *tick)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 pid = pid_of(task), zero = 0;
    const struct capture_target *target = bpf_map_lookup_elem(&targets, &pid);
    if (!target)
        return 0;
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &zero);
    if (!scratch)
        return 0;

    struct capture_sample *sample = &scratch->sample;
    sample_begin(sample, task, CAPTURE_SAMPLE);
    sample->weight = sample_weight;
    slot_confirm_running(slot_of(task), sample->record.time);
    if (registers_are_in_kernel(&tick->interrupted)) {
        long size = bpf_get_stack(tick, sample->kernel, sizeof(sample->kernel), 0);
        sample->kernel_count = size > 0 ? (__u64)size / sizeof(sample->kernel[0]) : 0;
    }
    capture_user(scratch, task, target);
    submit(sample);
    return 0; /* nothing goes to the perf event's own buffer */
}
