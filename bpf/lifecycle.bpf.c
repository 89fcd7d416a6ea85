// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Keeps the set of profiled processes in step with fork, exec and exit, so that a child is seen
 * from its first instruction, and whoever next gets a dead process's number is not. */
#include "slots.h"

bool follows_children, keeps_wall_time;
__u64 children_refused;

SEC("tp_btf/sched_process_fork")
int on_fork(__u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0], *child = (void *)arguments[1];
    const struct capture_target *target = target_of(parent);
    if (!target)
        return 0;
    if (child->tgid != parent->tgid) {
        __u32 pid = pid_of(child);
        if (!follows_children)
            return 0;
        if (bpf_map_update_elem(&targets, &pid, target, BPF_ANY)) {
            __sync_fetch_and_add(&children_refused, 1);
            return 0;
        }
        nudge_agent();
    }
    struct slot_handle handle = keeps_wall_time ? slot_create(child) : (struct slot_handle){0};
    if (handle.slot)
        slot_end(handle);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_exec(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct capture_target *target = target_of(task);
    if (!target)
        return 0;
    target->python_runtime = target->python_gil = 0;
    /* A thread that execs takes over its process's id. */
    struct slot_handle handle = slot_of(task);
    if (handle.slot)
        handle.slot->tid = handle.slot->pid;
    nudge_agent();
    return 0;
}

SEC("tp_btf/sched_process_exit")
int on_end(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    __u32 pid = pid_of(task);
    struct signal_struct *signal = task->signal;
    bool is_last = signal->live.counter == 0, is_of_group = signal->flags & SIGNAL_GROUP_EXIT;
    /* Every thread tells, since the agent may stop watching before the last one gets here. */
    if ((is_last || is_of_group) && bpf_map_lookup_elem(&targets, &pid)) {
        struct capture_end end = {{bpf_ktime_get_ns(), CAPTURE_END, pid},
                                  is_of_group ? signal->group_exit_code
                                              : BPF_CORE_READ(task, group_leader, exit_code),
                                  BPF_CORE_READ(signal, oom_mm) != NULL};
        bpf_ringbuf_output(&records, &end, sizeof(end), BPF_RB_NO_WAKEUP);
    }
    if (is_last)
        bpf_map_delete_elem(&targets, &pid);
    return 0;
}
