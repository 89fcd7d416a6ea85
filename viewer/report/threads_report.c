#include "viewer/analysis/analysis_text.h"
#include "viewer/analysis/thread_list.h"
#include "viewer/names/labels.h"
#include "viewer/report/report.h"

void threads_print(struct analysis *analysis,
                   struct arrangement arrangement __attribute__((unused)), FILE *out)
{
    struct thread_table table = {0};
    thread_table_compute(&table, analysis);
    fprintf(out, "%s\n", table.rows.count ? thread_table_titles : analysis_why_empty(analysis));
    array_each (row, &table.rows) {
        AUTO_BUFFER struct buffer line = {0};
        thread_row_add_text(row, analysis, &line);
        fprintf(out, "%s\n", buffer_text(&line));
    }
    thread_table_deinit(&table);
}

struct listed {
    uint32_t thread;
    uint64_t shown;
    json_object *system_calls;
};

static int largest_first(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return a->shown != b->shown ? COMPARE(b->shown, a->shown) : COMPARE(a->thread, b->thread);
}

static json_object *describe_thread(const struct analysis *analysis, const struct listed *listed)
{
    const struct profile *profile = &analysis->feed->profile;
    const struct profile_thread *thread = &profile->threads.items[listed->thread];
    const struct thread_summary *summary = &analysis->snapshot.threads.items[listed->thread];
    uint64_t whole = thread_whole_time(analysis, listed->thread);
    json_object *row = json_object_new_object();
    json_add_string(row, "name", profile, name_of_thread(thread));
    json_add_number(row, "share", analysis_share(analysis, listed->shown));
    json_add_count(row, "tid", thread->tid);
    json_add_process(row, profile, thread->process);
    json_add_seconds(row, "seconds", whole);
    for (uint32_t state = 0; state < (analysis->health.has_waits ? RING_THREAD_GONE : 1); state++)
        json_add_number(row, label_of_state(state), share_of(summary->by_state[state], whole));
    json_add_number(row, "gil_held", share_of(summary->gil_held, whole));
    if (analysis->health.has_waits) {
        json_add_number(row, "gil_wait", share_of(summary->gil_wait, whole));
        json_object_object_add(row, "system_calls", json_object_get(listed->system_calls));
        json_add_text(row, "state",
                      summary->is_known ? label_of_state(summary->activity.state) : "unknown");
        json_add_flag(row, "parked", summary->is_parked);
    }
    return row;
}

static void add_to_system_call(const struct analysis *analysis, json_object *calls,
                               const struct profile_stack *stack)
{
    AUTO_FREE char *name =
        text_clean(analysis->feed->profile.strings.items[stack->activity.system_call]);
    double share = share_of(stack->weight, analysis->snapshot.threads.items[stack->thread].total);
    json_add_number(calls, name,
                    share + json_object_get_double(json_object_object_get(calls, name)));
}

void threads_describe(struct analysis *analysis,
                      struct arrangement arrangement __attribute__((unused)), json_object *into)
{
    ARRAY(struct listed) all = {0}; /* by id, at first */
    for (uint32_t id = 0; id < analysis->snapshot.threads.count; id++)
        array_push(&all, (struct listed){id, 0, json_object_new_object()});
    array_each (stack, &analysis->shown)
        array_reach(&all, stack->thread)->shown += stack->weight;
    array_each (stack, &analysis->snapshot.stacks)
        if (stack->activity.system_call)
            add_to_system_call(analysis, array_reach(&all, stack->thread)->system_calls, stack);
    array_sort(&all, largest_first);

    json_object *rows = json_add_array(into, "rows");
    array_each (listed, &all) {
        if (listed->thread && analysis_matches(analysis, listed->thread))
            json_object_array_add(rows, describe_thread(analysis, listed));
        json_object_put(listed->system_calls);
    }
    array_deinit(&all);
}
