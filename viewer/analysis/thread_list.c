#include "viewer/analysis/thread_list.h"

#include "viewer/analysis/waits.h"

#define AGE_SHOWN_FROM (100 * MILLISECOND)

struct ordered {
    uint32_t thread;
    uint64_t keys[8];
};

static int by_keys(const void *left, const void *right)
{
    const struct ordered *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return COMPARE(a->keys[i], b->keys[i]);
    return COMPARE(a->thread, b->thread);
}

void threads_sort(uint32_t *threads, size_t count, const struct profile *profile,
                  const struct snapshot *snapshot)
{
    const struct thread_summary *summaries = snapshot->threads.items;
    AUTO_FREE bool *is_running = alloc_zeroed(profile->processes.count * sizeof(*is_running));
    for (uint32_t id = 1; id < snapshot->threads.count; id++)
        is_running[profile->threads.items[id].process] |=
            summaries[id].activity.state != RING_THREAD_GONE;

    AUTO_FREE struct ordered *all = alloc_zeroed(count * sizeof(*all));
    for (size_t i = 0; i < count; i++) {
        uint32_t id = threads[i], process_id = profile->threads.items[id].process;
        const struct profile_process *process = &profile->processes.items[process_id];
        /* Coarse, so that like threads do not keep changing places on the screen. */
        uint64_t busy = (uint64_t)(20 * share_of(summaries[id].by_state[RING_THREAD_RUNNING],
                                                 summaries[id].total));
        all[i] = (struct ordered){
            id,
            {!is_running[process_id],
             process->role == RING_ROLE_LAUNCHER ? UINT64_MAX : (uint32_t)process->rank,
             process->run, key_of_pair(process->serial, process_id), !thread_is_main(profile, id),
             summaries[id].activity.state == RING_THREAD_GONE, ~busy,
             profile->threads.items[id].tid}};
    }
    qsort(all, count, sizeof(*all), by_keys);
    for (size_t i = 0; i < count; i++)
        threads[i] = all[i].thread;
}

uint32_t *threads_in_order(const struct analysis *analysis, size_t *count)
{
    uint32_t *threads = alloc_zeroed(analysis->snapshot.threads.count * sizeof(*threads));
    *count = 0;
    for (uint32_t id = 1; id < analysis->snapshot.threads.count; id++)
        if (analysis_matches(analysis, id))
            threads[(*count)++] = id;
    threads_sort(threads, *count, &analysis->feed->profile, &analysis->snapshot);
    return threads;
}

void thread_add_state(const struct analysis *analysis, const struct thread_summary *thread,
                      struct buffer *out)
{
    if (!thread->is_known) {
        buffer_add_string(out, thread->is_lost ? "not seen at that moment" : "last seen running");
        return;
    }
    struct wait_target target = wait_target_now(analysis, thread);
    wait_add_text(&analysis->feed->profile, &target, thread->activity, out);
    bool is_waiting =
        thread->activity.state != RING_THREAD_RUNNING && thread->activity.state != RING_THREAD_GONE;
    if (thread->is_older && is_waiting)
        buffer_printf(out, " since before attach (%s)", text_duration(thread->age).text);
    else if (thread->age >= AGE_SHOWN_FROM && is_waiting)
        buffer_printf(out, " for %s", text_duration(thread->age).text);
    if (thread->activity.flags & RING_COLLECTS_GARBAGE)
        buffer_add_string(out, ", collecting garbage");
    else if (thread->activity.flags & RING_HOLDS_GIL)
        buffer_add_string(out, ", holding the GIL");
}
