// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Wall time: follows each profiled thread on and off the CPUs. These run at every switch on the
 * machine, so they do no more than count and save registers. */
#include "slots.h"

/* The task's memory is still the current one. */
static __always_inline void note_gil_wait(struct capture_slot *slot, struct task_struct *task)
{
    const struct capture_target *target = target_of(task);
    __u64 switches = 0;
    if (target)
        bpf_probe_read_user(&switches, sizeof(switches),
                            (void *)target->python_gil + target->python.gil_holder +
                                PYTHON_GIL_SWITCHES);
    capture_note_gil_wait(slot, switches);
}

static __always_inline void leave_cpu(struct slot_handle handle, struct task_struct *task,
                                      bool was_preempted, __u64 now)
{
    /* A task can be preempted between setting its state and going to sleep. */
    __u16 activity = was_preempted ? CAPTURE_RUNNABLE : activity_of(task);
    if (activity == CAPTURE_GONE)
        slot_disown(handle.slot, task);
    slot_begin(handle);
    slot_change(handle.slot, activity, now);
    if (activity & ACTIVITY_GIL_WAIT)
        note_gil_wait(handle.slot, task);
    slot_save_task(handle.slot, task);
    slot_end(handle);
}

SEC("tp_btf/sched_switch")
int on_switch(__u64 *arguments)
{
    struct task_struct *previous = (void *)arguments[1], *next = (void *)arguments[2];
    __u64 now = 0;
    struct slot_handle handle = previous->pid ? slot_of(previous) : (struct slot_handle){0};
    if (handle.slot) {
        now = bpf_ktime_get_ns();
        slot_confirm_running(handle, previous, now);
        leave_cpu(handle, previous, (__u8)arguments[0], now);
    }
    handle = next->pid ? slot_of(next) : (struct slot_handle){0};
    if (handle.slot)
        slot_enter_cpu(handle, now ? now : bpf_ktime_get_ns());
    return 0;
}

SEC("tp_btf/sched_wakeup")
int on_wakeup(__u64 *arguments)
{
    struct slot_handle handle = slot_of((struct task_struct *)arguments[0]);
    if (!handle.slot || ACTIVITY_STATE(handle.slot->activity) <= CAPTURE_RUNNABLE)
        return 0; /* it had not yet got to sleep */
    __u16 woken = CAPTURE_RUNNABLE | ACTIVITY_WOKEN | (handle.slot->activity & ACTIVITY_GIL_WAIT);
    slot_begin(handle);
    slot_change(handle.slot, woken, bpf_ktime_get_ns());
    slot_end(handle);
    return 0;
}

struct bpf_iter__task {
    struct task_struct *task;
} RELOCATED;

/* Gives a slot to each thread that was there before us; a blocked one would never ask for it. */
SEC("iter/task")
int adopt_thread(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || (task->flags & PF_EXITING) || !target_of(task) || slot_of(task).slot)
        return 0;
    struct slot_handle handle = slot_create(task);
    if (!handle.slot)
        return 0;
    /* The hooks have the slot by now. Unless one has already used it, we say how things stand. */
    struct capture_slot *slot = handle.slot;
    bool is_running = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu); /* its size varies */
    __u16 activity = is_running ? CAPTURE_RUNNING : activity_of(task);
    if (*(volatile __u32 *)&slot->sequence == 1) {
        slot->was_adopted = true;
        slot->activity = activity;
        slot->total_index = capture_total_index(slot, activity);
        slot_save_task(slot, task);
        slot_end(handle);
    }
    return 0;
}
