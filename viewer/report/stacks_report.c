#include "viewer/names/labels.h"
#include "viewer/report/report.h"
#include "viewer/views/stack_groups.h"

void stacks_print(struct analysis *analysis, struct arrangement arrangement __attribute__((unused)),
                  FILE *out)
{
    struct stack_groups groups = {0};
    stack_groups_compute(&groups, analysis);
    if (!groups.lines.count)
        fprintf(out, "%s\n", stack_groups_why_empty(analysis));
    array_each (line, &groups.lines) {
        AUTO_BUFFER struct buffer text = {0};
        stack_line_add_text(&groups, line, analysis, &text);
        fprintf(out, "%s\n", buffer_text(&text));
    }
    stack_groups_deinit(&groups);
}

static json_object *describe_location(struct analysis *analysis,
                                      const struct rank_location *location)
{
    struct stack_classifier *classifier = analysis_classifier(analysis);
    uint32_t node = location->where.node, call = stack_classify(classifier, node).call_frame;
    AUTO_BUFFER struct buffer text = {0};
    rank_location_add_text(location, analysis, &text);
    json_object *row = json_object_new_object();
    json_add_text(row, "text", buffer_text(&text));
    json_add_process_set(row, &analysis->feed->profile, &location->ranks);
    if (node)
        json_add_text(row, "line", names_frame(analysis->names, stack_location(classifier, node)));
    if (call)
        json_add_text(row, "call", names_frame(analysis->names, call));
    return row;
}

static void describe_threads(const struct analysis *analysis, const struct stack_group *group,
                             json_object *into)
{
    const struct profile *profile = &analysis->feed->profile;
    array_each (id, &group->threads) {
        const struct profile_thread *thread = &profile->threads.items[*id];
        const struct thread_summary *summary = &analysis->snapshot.threads.items[*id];
        json_object *row = json_object_new_object();
        json_add_string(row, "name", profile, name_of_thread(thread));
        json_add_count(row, "tid", thread->tid);
        json_add_process(row, profile, thread->process);
        json_add_seconds(row, "seconds", summary->age);
        json_add_flag(row, "since_before_attach", summary->is_older);
        json_object_array_add(into, row);
    }
}

static json_object *describe_group(const struct analysis *analysis, const struct call_tree *tree,
                                   const struct stack_group *group, size_t threads)
{
    const struct call *calls = tree->calls.items;
    struct activity activity = group->state.activity;
    json_object *row = json_object_new_object();
    json_add_text(row, "name",
                  group->call == CALL_ROOT
                      ? "[unknown]"
                      : names_frame(analysis->names, calls[group->call].frame));
    json_add_number(row, "share", share_of(group->threads.count, threads));
    json_add_text(row, "state", label_of_state(activity.state));
    json_add_string(row, "system_call", &analysis->feed->profile, activity.system_call);
    json_add_flag(row, "parked", group->state.is_parked);
    json_add_flag(row, "stopped", activity.flags & RING_STOPPED);
    json_add_flag(row, "holds_gil", activity.flags & RING_HOLDS_GIL);
    json_add_flag(row, "waits_for_gil", activity.flags & RING_WAITS_FOR_GIL);
    describe_threads(analysis, group, json_add_array(row, "threads"));

    json_add_frames(row, tree, group->call);
    return row;
}

static int largest_first(const void *left, const void *right)
{
    const struct stack_group *a = left, *b = right;
    return a->threads.count != b->threads.count ? COMPARE(b->threads.count, a->threads.count)
                                                : COMPARE(a->threads.items[0], b->threads.items[0]);
}

void stacks_describe(struct analysis *analysis,
                     struct arrangement arrangement __attribute__((unused)), json_object *into)
{
    struct stack_groups groups = {0};
    stack_groups_compute(&groups, analysis);
    array_sort(&groups.groups, largest_first);
    size_t threads = 0;
    array_each (group, &groups.groups)
        threads += group->threads.count;
    json_object *rows = json_add_array(into, "rows");
    array_each (group, &groups.groups)
        json_object_array_add(rows, describe_group(analysis, &groups.tree, group, threads));
    json_object *locations = json_add_array(into, "groups");
    array_each (location, &groups.summary.locations.all)
        json_object_array_add(locations, describe_location(analysis, location));
    stack_groups_deinit(&groups);
}
