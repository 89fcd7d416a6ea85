// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The CPU sampler: runs at each tick of each CPU's clock, and copies what the agent needs to
 * rebuild the interrupted thread's stack. */
#include "python.h"
#include "submit.h"

__u32 sample_weight; /* the agent keeps it at the clocks' current period */

/* Too large for a BPF stack. The kernel never nests this program on a CPU. */
struct scratch {
    struct capture_sample sample;
    struct python_walk walk;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

struct tick {
    struct pt_regs interrupted;
};

VERIFIED_ONCE int list_return_probes(struct capture_sample *sample)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (!sample || !bpf_core_field_exists(task->utask) || !task->utask)
        return 0;
    sample->trampoline = BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr);
    struct return_instance *pending = BPF_CORE_READ(task, utask, return_instances);
    for (__u32 i = 0; i < CAPTURE_RETURN_PROBES && pending; i++) {
        sample->probes[i].slot = BPF_CORE_READ(pending, stack);
        sample->probes[i].address = BPF_CORE_READ(pending, orig_ret_vaddr);
        sample->probe_count = i + 1;
        pending = BPF_CORE_READ(pending, next);
    }
    return 0;
}

static __always_inline void capture_user(struct scratch *scratch, struct task_struct *task,
                                         const struct capture_target *target)
{
    struct capture_sample *sample = &scratch->sample;
    __u64 main_top = main_stack_top(task);
    if (!main_top) {
        sample->flags |= CAPTURE_NO_USER_STACK;
        return;
    }
    registers_to_dwarf(user_registers(task), sample->registers);
    sample->thread_pointer = THREAD_POINTER(task);
    list_return_probes(sample);
    if (target->python_runtime) {
        scratch->walk.target = *target;
        python_capture(&scratch->walk, sample);
    }
    capture_measure_stack(sample, main_top);
}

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
    __builtin_memset(sample, 0, __builtin_offsetof(struct capture_sample, registers));
    sample->record = (struct capture_record){bpf_ktime_get_ns(), CAPTURE_SAMPLE, pid};
    sample->weight = sample_weight;
    sample->tid = tid_of(task);
    bpf_get_current_comm(sample->thread_name, sizeof(sample->thread_name));
    if (registers_are_in_kernel(&tick->interrupted)) {
        long size = bpf_get_stack(tick, sample->kernel, sizeof(sample->kernel), 0);
        sample->kernel_count = size > 0 ? (__u64)size / sizeof(sample->kernel[0]) : 0;
    }
    capture_user(scratch, task, target);
    submit(sample);
    return 0; /* nothing goes to the perf event's own buffer */
}
