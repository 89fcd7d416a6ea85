/* Where every thread is at the window's end. */
#include "viewer/names/labels.h"
#include "viewer/views/stack_groups.h"
#include "viewer/views/view.h"

struct stacks_state {
    struct stack_groups groups;
    uint64_t revision;
    struct list list;
};

static void deinit(void *state)
{
    stack_groups_deinit(&((struct stacks_state *)state)->groups);
}

static void update(void *self, struct view_context *context)
{
    struct stacks_state *state = self;
    if (state->revision != context->analysis->revision)
        stack_groups_compute(&state->groups, context->analysis);
    state->revision = context->analysis->revision;
    state->list.count = (int)state->groups.lines.count;
}

static enum style write_row(void *self, struct analysis *analysis, int index, struct buffer *out)
{
    const struct stack_groups *groups = &((struct stacks_state *)self)->groups;
    const struct stack_line *line = &groups->lines.items[index];
    stack_line_add_text(groups, line, analysis, out);
    if (line->kind == LINE_FRAME)
        return style_of_frame(&analysis->feed->profile, line->item);
    return line->kind == LINE_STATE                                         ? STYLE_BAR
           : line->kind == LINE_ABSENCES                                    ? STYLE_WARNING
           : line->kind == LINE_PARKED || line->kind == LINE_MORE_LOCATIONS ? STYLE_FAINT
                                                                            : STYLE_STRONG;
}

static bool stands_for_many(const struct stack_line *line)
{
    return line->kind == LINE_RANKS || line->kind == LINE_MORE || line->kind == LINE_MORE_LOCATIONS;
}

static void draw(void *self, struct view_context *context)
{
    struct stacks_state *state = self;
    if (!state->list.count) {
        paint_message(context->area, stack_groups_why_empty(context->analysis));
        return;
    }
    view_draw_rows(context, &state->list, context->area, write_row, state);
    const struct stack_line *line = &state->groups.lines.items[state->list.cursor];
    context->selection.thread = state->groups.groups.items[line->group]
                                    .threads.items[line->kind == LINE_THREADS ? line->item : 0];
    if (line->kind == LINE_LOCATION)
        context->selection.thread = state->groups.summary.locations.all.items[line->item].thread;
    if (line->kind == LINE_LOCATION || stands_for_many(line))
        buffer_add_string(&context->aside, line->kind == LINE_LOCATION ? "Enter goes to the stack"
                                                                       : "Enter lists them");
    if (line->kind == LINE_FRAME) {
        context->selection.frame = line->item;
        context->selection.function = names_function_of(context->analysis->names, line->item);
    }
}

static void go_to_group(struct stacks_state *state, uint32_t group)
{
    array_each (line, &state->groups.lines)
        if (line->kind == LINE_STATE && line->group == group)
            state->list.first = state->list.cursor = (int)(line - state->groups.lines.items);
}

static bool act(void *self, struct view_context *context, enum action action)
{
    (void)context;
    struct stacks_state *state = self;
    struct stack_groups *groups = &state->groups;
    struct list *list = &state->list;
    if (action != ACTION_ENTER || list->cursor >= list->count)
        return list_move(list, action);
    const struct stack_line *line = &groups->lines.items[list->cursor];
    uint64_t key = groups->groups.items[line->group].key;
    if (line->kind == LINE_LOCATION)
        go_to_group(state, line->group);
    else if (line->kind == LINE_MORE_LOCATIONS)
        groups->shows_all_locations = true;
    else if (stands_for_many(line))
        groups->opened = groups->opened == key ? 0 : key;
    else
        return false;
    state->revision = 0;
    return true;
}

static enum action click(void *self, struct view_context *context, struct input click)
{
    (void)context;
    return list_click(&((struct stacks_state *)self)->list, click);
}

static void find(void *self, struct view_context *context, int direction)
{
    view_find_row(context, &((struct stacks_state *)self)->list, direction, write_row, self);
}

static void write_text(struct view_context *context, struct lines *lines)
{
    struct analysis *analysis = context->analysis;
    struct stack_groups groups = {0};
    stack_groups_compute(&groups, analysis);
    if (!groups.lines.count)
        lines_add(lines, STYLE_PLAIN, "%s", stack_groups_why_empty(analysis));
    array_each (line, &groups.lines)
        stack_line_add_text(&groups, line, analysis, &lines_add_empty(lines, STYLE_PLAIN)->text);
    stack_groups_deinit(&groups);
}

static void describe_location(struct analysis *analysis, const struct rank_location *location,
                              json_object *rows)
{
    struct stack_classifier *classifier = analysis_classifier(analysis);
    uint32_t node = location->where.node, call = stack_classify(classifier, node).call_frame;
    AUTO_BUFFER struct buffer text = {0};
    rank_location_add_text(location, analysis, &text);
    json_object *row = json_add_row(rows);
    json_add_text(row, "text", buffer_text(&text));
    json_add_process_set(row, &analysis->feed->profile, &location->ranks);
    if (node)
        json_add_text(row, "line", names_frame(analysis->names, stack_location(classifier, node)));
    if (call)
        json_add_text(row, "call", names_frame(analysis->names, call));
}

static void describe_threads(const struct analysis *analysis, const struct stack_group *group,
                             json_object *into)
{
    const struct profile *profile = &analysis->feed->profile;
    array_each (id, &group->threads) {
        const struct profile_thread *thread = &profile->threads.items[*id];
        const struct thread_summary *summary = &analysis->snapshot.threads.items[*id];
        json_object *row = json_add_row(into);
        json_add_string(row, "name", profile, name_of_thread(thread));
        json_add_count(row, "tid", thread->tid);
        json_add_process(row, profile, thread->process);
        json_add_seconds(row, "seconds", summary->age);
        json_add_flag(row, "since_before_attach", summary->is_older);
    }
}

static void describe_group(const struct analysis *analysis, const struct call_tree *tree,
                           const struct stack_group *group, size_t threads, json_object *rows)
{
    const struct call *calls = tree->calls.items;
    struct activity activity = group->state.activity;
    json_object *row = json_add_row(rows);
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
}

static int largest_first(const void *left, const void *right)
{
    const struct stack_group *a = left, *b = right;
    return a->threads.count != b->threads.count ? COMPARE(b->threads.count, a->threads.count)
                                                : COMPARE(a->threads.items[0], b->threads.items[0]);
}

static void write_json(struct view_context *context, json_object *into)
{
    struct analysis *analysis = context->analysis;
    struct stack_groups groups = {0};
    stack_groups_compute(&groups, analysis);
    array_sort(&groups.groups, largest_first);
    size_t threads = 0;
    array_each (group, &groups.groups)
        threads += group->threads.count;
    json_object *rows = json_add_array(into, "rows");
    array_each (group, &groups.groups)
        describe_group(analysis, &groups.tree, group, threads, rows);
    json_object *locations = json_add_array(into, "groups");
    array_each (location, &groups.summary.locations.all)
        describe_location(analysis, location, locations);
    stack_groups_deinit(&groups);
}

static const struct view_screen screen = {
    sizeof(struct stacks_state), deinit, update, draw, act, click, .find = find};

const struct view stacks_view = {
    .name = "stacks",
    .key = '6',
    .bar = {ACTION_ENTER, ACTION_DETAIL, ACTION_FILTER, ACTION_ALL_THREADS, ACTION_ALL_FRAMES},
    .write_text = write_text,
    .write_json = write_json,
    .screen = &screen,
};
