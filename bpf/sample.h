// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Fills in a sample of the current thread. */
#pragma once

#include "python.h"
#include "submit.h"

/* Too large for a BPF stack. */
struct scratch {
    struct capture_sample sample;
    struct python_walk walk;
    __u64 users; /* for programs that can be preempted */
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

static __always_inline void sample_begin(struct capture_sample *sample, struct task_struct *task,
                                         __u32 kind)
{
    __builtin_memset(sample, 0, __builtin_offsetof(struct capture_sample, registers));
    sample->record = (struct capture_record){bpf_ktime_get_ns(), kind, pid_of(task)};
    sample->tid = tid_of(task);
    bpf_get_current_comm(sample->thread_name, sizeof(sample->thread_name));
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
    save_probes(task, &sample->probes);
    capture_measure_stack(sample, main_top);
    if (target->python_runtime) {
        scratch->walk.target = *target;
        python_capture(&scratch->walk, sample);
    }
}
