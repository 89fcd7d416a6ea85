#include "viewer/analysis/snapshot.h"

#include "viewer/analysis/idle.h"

#define PARKED_BELOW 0.01 /* of its time spent on anything but idle sleep */

static void add(struct snapshot *snapshot, struct profile_stack stack)
{
    if (!stack.weight)
        return;
    array_push(&snapshot->stacks, stack);
    struct thread_summary *thread = &snapshot->threads.items[stack.thread];
    thread->by_state[stack.activity.state] += stack.weight;
    thread->total += stack.weight;
    thread->gil_wait += stack.activity.flags & RING_WAITS_FOR_GIL ? stack.weight : 0;
    thread->gil_held += stack.activity.flags & RING_HOLDS_GIL ? stack.weight : 0;
}

static struct thread_summary whereabouts(const struct profile_thread *thread, uint64_t now)
{
    const struct thread_status *status = &thread->status;
    uint64_t until = status->is_open && now > status->time ? now : status->time;
    struct thread_summary summary = {
        .is_known = status->is_known,
        .is_older = status->is_older,
        .activity = status->activity,
        .node = status->node,
        .age = status->is_known ? until - status->since : 0,
    };
    if (status->activity.state == RING_THREAD_RUNNING) {
        summary.node = thread->last_node;
        summary.activity.flags = thread->last_flags;
    }
    return summary;
}

static void find_parked(struct snapshot *snapshot, const struct profile *profile,
                        struct names *names)
{
    AUTO_FREE uint64_t *idle = alloc_zeroed(snapshot->threads.count * sizeof(*idle));
    array_each (stack, &snapshot->stacks)
        if (!thread_is_main(profile, stack->thread) && stack_is_idle(profile, names, stack))
            idle[stack->thread] += stack->weight;
    for (uint32_t id = 1; id < snapshot->threads.count; id++) {
        struct thread_summary *thread = &snapshot->threads.items[id];
        thread->is_parked = (double)idle[id] > (1 - PARKED_BELOW) * (double)thread->total;
    }
}

void snapshot_take(struct snapshot *snapshot, const struct profile *profile, struct names *names,
                   bool has_waits, uint64_t now)
{
    snapshot->stacks.count = snapshot->samples.count = snapshot->threads.count = 0;
    array_each (thread, &profile->threads)
        array_push(&snapshot->threads, whereabouts(thread, now));

    array_each (each, &profile->stacks) {
        const struct profile_thread *thread = &profile->threads.items[each->thread];
        struct profile_stack stack = *each;
        if (stack.weight && stack.activity.state == RING_THREAD_RUNNING)
            array_push(&snapshot->samples, stack);
        if (has_waits && stack.activity.state == RING_THREAD_RUNNING && thread->sampled) {
            double scaled =
                (double)stack.weight / (double)thread->sampled * (double)thread->running;
            stack.weight = scaled < 0x1p63 ? (uint64_t)scaled : 0;
        }
        add(snapshot, stack);
    }
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        const struct thread_status *status = &thread->status;
        if (!thread->sampled)
            add(snapshot, (struct profile_stack){id, profile->unknown_node, {0}, thread->running});
        if (status->is_open && now > status->time)
            add(snapshot,
                (struct profile_stack){id, status->node ? status->node : profile->unknown_node,
                                       status->activity, now - status->time});
    }
    find_parked(snapshot, profile, names);
}

void snapshot_deinit(struct snapshot *snapshot)
{
    array_deinit(&snapshot->stacks);
    array_deinit(&snapshot->samples);
    array_deinit(&snapshot->threads);
}
