#include "viewer/analysis/thread_list.h"

#include "common/clock.h"
#include "viewer/names/labels.h"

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

void thread_table_compute(struct thread_table *table, const struct analysis *analysis)
{
    const struct profile_thread *threads = analysis->feed->profile.threads.items;
    size_t count;
    AUTO_FREE uint32_t *order = threads_in_order(analysis, &count);
    table->rows.count = 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        uint32_t parked = 0;
        array_push(&table->rows, (struct thread_row){ROW_PROCESS, order[first], 0});
        for (; next < count && threads[order[next]].process == threads[order[first]].process;
             next++) {
            if (analysis_hides_thread(analysis, order[next]))
                parked++;
            else
                array_push(&table->rows, (struct thread_row){ROW_THREAD, order[next], 0});
        }
        if (parked)
            array_push(&table->rows, (struct thread_row){ROW_PARKED, order[first], parked});
    }
}

void thread_table_deinit(struct thread_table *table)
{
    array_deinit(&table->rows);
}

void thread_add_state(const struct analysis *analysis, const struct thread_summary *thread,
                      struct buffer *out)
{
    if (!thread->is_known) {
        buffer_add_string(out, thread->is_lost ? "not seen at that moment" : "last seen running");
        return;
    }
    label_add_activity(&analysis->feed->profile, thread->activity, out);
    bool is_waiting =
        thread->activity.state != RING_THREAD_RUNNING && thread->activity.state != RING_THREAD_GONE;
    if (thread->is_older && is_waiting)
        buffer_printf(out, " since before attach (%s)", text_duration(thread->age).text);
    else if (thread->age >= AGE_SHOWN_FROM && is_waiting)
        buffer_printf(out, " for %s", text_duration(thread->age).text);
    if (thread->activity.flags & RING_HOLDS_GIL)
        buffer_add_string(out, ", holding the GIL");
}

const char thread_table_titles[] = "   RUN CPUWAIT  SLEEP   DISK  GIL:WAIT   HELD  THREAD: NOW";

static void add_share(struct buffer *out, int width, uint64_t part, uint64_t whole)
{
    buffer_printf(out, "%*s", width,
                  part && whole ? text_percent(share_of(part, whole)).text : "-");
}

static void add_thread(const struct analysis *analysis, uint32_t id, struct buffer *out)
{
    static const int widths[] = {6, 8, 7, 7};
    const struct thread_summary *thread = &analysis->snapshot.threads.items[id];
    uint64_t whole = thread_whole_time(analysis, id);
    for (size_t state = 0; state < COUNT_OF(widths); state++)
        add_share(out, widths[state], thread->by_state[state], whole);
    add_share(out, 10, thread->gil_wait, whole);
    add_share(out, 7, thread->gil_held, whole);
    AUTO_FREE char *label = label_of_thread(&analysis->feed->profile, id);
    buffer_printf(out, "  %s: ", label);
    thread_add_state(analysis, thread, out);
}

void thread_row_add_text(const struct thread_row *row, const struct analysis *analysis,
                         struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    uint32_t process = profile->threads.items[row->thread].process;
    if (row->kind == ROW_THREAD) {
        add_thread(analysis, row->thread, out);
    } else if (row->kind == ROW_PARKED) {
        int indent = (int)(strstr(thread_table_titles, "THREAD") - thread_table_titles);
        buffer_printf(out, "%*sand %s parked", indent, "", text_count(row->parked).text);
    } else {
        AUTO_FREE char *label = label_of_process(profile, process);
        uint32_t problem = profile->processes.items[process].problem;
        buffer_printf(out, "%s: ", label);
        text_add_clean(
            out,
            profile->strings.items[problem ? problem : profile->processes.items[process].command]);
    }
}
