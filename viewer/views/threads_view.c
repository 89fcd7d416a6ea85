/* Each process and thread, with its time by state and what it is doing at the window's end. */
#include "viewer/analysis/process_end.h"
#include "viewer/analysis/thread_list.h"
#include "viewer/analysis/waits.h"
#include "viewer/names/labels.h"
#include "viewer/views/view.h"

#define USUAL_WAIT_FROM 0.2 /* of a thread's time */
#define WAITS_LISTED_MAX 8

static const char titles[] = "   RUN CPUWAIT  SLEEP   DISK  GIL:WAIT   HELD  THREAD: NOW";

static void add_share(struct buffer *out, int width, uint64_t part, uint64_t whole)
{
    buffer_printf(out, "%*s", width,
                  part && whole ? text_percent(share_of(part, whole)).text : "-");
}

/* "; 83% reading files under /data (nfs)", unless the thread is at just that now. */
static void add_usual_wait(const struct analysis *analysis, uint32_t id, struct buffer *out)
{
    const struct thread_summary *thread = &analysis->snapshot.threads.items[id];
    AUTO_ARRAY struct wait_shares waits = thread_waits(analysis, id);
    double share = waits.count ? share_of(waits.items->weight, thread->total) : 0;
    if (!waits.count || share < USUAL_WAIT_FROM)
        return;
    AUTO_BUFFER struct buffer usual = {0};
    AUTO_BUFFER struct buffer now = {0};
    struct wait_target target = wait_target_now(analysis, thread);
    target.is_lasting = false;
    wait_add_text(&analysis->feed->profile, &target, thread->activity, &now);
    wait_target_add_text(&waits.items->target, &usual);
    if (strcmp(buffer_text(&usual), buffer_text(&now)) != 0)
        buffer_printf(out, "; %s of its time %s", text_whole_percent(share).text, usual.data);
}

static enum style write_thread(const struct analysis *analysis, const struct line *line,
                               struct buffer *out)
{
    static const int widths[] = {6, 8, 7, 7};
    uint32_t id = line->thread;
    const struct thread_summary *thread = &analysis->snapshot.threads.items[id];
    uint64_t whole = thread_whole_time(analysis, id);
    for (size_t state = 0; state < COUNT_OF(widths); state++)
        add_share(out, widths[state], thread->by_state[state], whole);
    add_share(out, 10, thread->gil_wait, whole);
    add_share(out, 7, thread->gil_held, whole);
    AUTO_FREE char *label = label_of_thread(&analysis->feed->profile, id);
    buffer_printf(out, "  %s: ", label);
    thread_add_state(analysis, thread, out);
    process_end_add_for_thread(analysis, id, out);
    add_usual_wait(analysis, id, out);
    return thread->activity.state == RING_THREAD_GONE ? STYLE_FAINT : STYLE_PLAIN;
}

static enum style write_process(const struct analysis *analysis, const struct line *line,
                                struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    uint32_t id = profile->threads.items[line->thread].process;
    const struct profile_process *process = &profile->processes.items[id];
    AUTO_FREE char *label = label_of_process(profile, id);
    buffer_printf(out, "%s: ", label);
    text_add_clean(out,
                   profile->strings.items[process->problem ? process->problem : process->command]);
    return STYLE_STRONG;
}

static enum style write_parked(const struct analysis *analysis, const struct line *line,
                               struct buffer *out)
{
    (void)analysis;
    int indent = (int)(strstr(titles, "THREAD") - titles);
    buffer_printf(out, "%*sand %s parked", indent, "", text_count(line->count).text);
    return STYLE_FAINT;
}

/* The rows of a process and of its parked threads have its first thread. */
static struct line *add_row(struct lines *lines, line_writer *write, uint32_t thread)
{
    struct line *line = lines_add_lazy(lines, write);
    line->thread = thread;
    line->is_process = write != write_thread;
    line->key = key_of_pair(line->is_process + (write == write_parked), thread);
    return line;
}

static void write_text(struct view_context *context, struct lines *lines)
{
    struct analysis *analysis = context->analysis;
    const struct profile_thread *threads = analysis->feed->profile.threads.items;
    size_t count;
    AUTO_FREE uint32_t *order = threads_in_order(analysis, &count);
    if (count)
        lines_add(lines, STYLE_TITLES, "%s", titles);
    for (size_t next = 0; next < count;) {
        uint32_t first = order[next], process = threads[first].process, parked = 0;
        add_row(lines, write_process, first);
        for (; next < count && threads[order[next]].process == process; next++) {
            if (analysis_hides_thread(analysis, order[next]))
                parked++;
            else
                add_row(lines, write_thread, order[next]);
        }
        if (parked)
            add_row(lines, write_parked, first)->count = parked;
    }
}

static void describe_waits(const struct analysis *analysis, uint32_t thread, json_object *into)
{
    AUTO_ARRAY struct wait_shares waits = thread_waits(analysis, thread);
    for (size_t i = 0; i < waits.count && i < WAITS_LISTED_MAX; i++) {
        json_object *row = json_add_row(into);
        json_add_wait(row, &waits.items[i].target);
        json_add_number(row, "share",
                        share_of(waits.items[i].weight, thread_whole_time(analysis, thread)));
    }
}

static void describe_thread(const struct analysis *analysis, struct weighed_id shown,
                            json_object *system_calls, json_object *rows)
{
    const struct profile *profile = &analysis->feed->profile;
    const struct profile_thread *thread = &profile->threads.items[shown.id];
    const struct thread_summary *summary = &analysis->snapshot.threads.items[shown.id];
    uint64_t whole = thread_whole_time(analysis, shown.id);
    json_object *row = json_add_row(rows);
    json_add_string(row, "name", profile, name_of_thread(thread));
    json_add_number(row, "share", analysis_share(analysis, shown.weight));
    json_add_count(row, "tid", thread->tid);
    json_add_process(row, profile, thread->process);
    json_add_end(row, analysis, thread->process);
    json_add_seconds(row, "seconds", whole);
    for (uint32_t state = 0; state < (analysis->health.has_waits ? RING_THREAD_GONE : 1); state++)
        json_add_number(row, label_of_state(state), share_of(summary->by_state[state], whole));
    json_add_number(row, "gil_held", share_of(summary->gil_held, whole));
    if (analysis->health.has_waits) {
        json_add_number(row, "gil_wait", share_of(summary->gil_wait, whole));
        json_object_object_add(row, "system_calls", json_object_get(system_calls));
        json_add_text(row, "state",
                      summary->is_known ? label_of_state(summary->activity.state) : "unknown");
        json_add_flag(row, "parked", summary->is_parked);
        json_add_waits_on(row, wait_target_now(analysis, summary));
        describe_waits(analysis, shown.id, json_add_array(row, "waits"));
    }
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

static void write_json(struct view_context *context, json_object *into)
{
    struct analysis *analysis = context->analysis;
    size_t count = analysis->snapshot.threads.count;
    AUTO_ARRAY ARRAY(struct weighed_id) all = {0}; /* by id, at first */
    AUTO_FREE json_object **system_calls = alloc_zeroed(count * sizeof(json_object *));
    for (uint32_t id = 0; id < count; id++) {
        array_push(&all, (struct weighed_id){id, 0});
        system_calls[id] = json_object_new_object();
    }
    array_each (stack, &analysis->shown)
        array_reach(&all, stack->thread)->weight += stack->weight;
    array_each (stack, &analysis->snapshot.stacks)
        if (stack->activity.system_call)
            add_to_system_call(analysis, system_calls[stack->thread], stack);
    array_sort(&all, most_weight_first);

    json_object *rows = json_add_array(into, "rows");
    array_each (shown, &all) {
        if (shown->id && analysis_matches(analysis, shown->id))
            describe_thread(analysis, *shown, system_calls[shown->id], rows);
        json_object_put(system_calls[shown->id]);
    }
}

const struct view threads_view = {
    .name = "threads",
    .key = '5',
    .bar = {ACTION_ENTER, ACTION_FILTER, ACTION_ALL_THREADS, ACTION_SEARCH},
    .write_text = write_text,
    .write_json = write_json,
};
