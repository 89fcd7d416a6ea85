/* Where every thread is at the window's end. */
#include "viewer/views/stack_groups.h"
#include "viewer/widgets/list.h"

struct stacks_state {
    struct stack_groups groups;
    uint64_t revision;
    struct list list;
};

static void deinit(void *state)
{
    stack_groups_deinit(&((struct stacks_state *)state)->groups);
}

static struct list *list_of(void *self, struct stage *stage)
{
    struct stacks_state *state = self;
    if (state->revision != stage->analysis->revision)
        stack_groups_compute(&state->groups, stage->analysis);
    state->revision = stage->analysis->revision;
    state->list.count = (int)state->groups.lines.count;
    return &state->list;
}

static enum style describe_line(void *self, struct analysis *analysis, int index,
                                struct buffer *out)
{
    const struct stack_groups *groups = &((struct stacks_state *)self)->groups;
    const struct stack_line *line = &groups->lines.items[index];
    const struct profile *profile = &analysis->feed->profile;
    stack_line_add_text(groups, line, analysis, out);
    if (line->kind == LINE_FRAME)
        return style_of_function(profile, profile->frames.items[line->item].function);
    return line->kind == LINE_STATE                                         ? STYLE_BAR
           : line->kind == LINE_ABSENCES                                    ? STYLE_WARNING
           : line->kind == LINE_PARKED || line->kind == LINE_MORE_LOCATIONS ? STYLE_FAINT
                                                                            : STYLE_STRONG;
}

static bool stands_for_many(const struct stack_line *line)
{
    return line->kind == LINE_RANKS || line->kind == LINE_MORE || line->kind == LINE_MORE_LOCATIONS;
}

static void draw(void *self, struct stage *stage)
{
    struct stacks_state *state = self;
    if (!list_of(state, stage)->count) {
        view_say(stage->area, stack_groups_why_empty(stage->analysis));
        return;
    }
    list_draw_lines(&state->list, stage->area, (struct lines){describe_line, state, stage});
    const struct stack_line *line = &state->groups.lines.items[state->list.cursor];
    stage->selection.thread = state->groups.groups.items[line->group]
                                  .threads.items[line->kind == LINE_THREADS ? line->item : 0];
    if (line->kind == LINE_LOCATION)
        stage->selection.thread = state->groups.summary.locations.all.items[line->item].thread;
    if (line->kind == LINE_LOCATION || stands_for_many(line))
        buffer_add_string(&stage->aside, line->kind == LINE_LOCATION ? "Enter goes to the stack"
                                                                     : "Enter lists them");
    if (line->kind == LINE_FRAME) {
        stage->selection.frame = line->item;
        stage->selection.function = names_function_of(stage->analysis->names, line->item);
    }
}

static void go_to_group(struct stacks_state *state, uint32_t group)
{
    array_each (line, &state->groups.lines)
        if (line->kind == LINE_STATE && line->group == group)
            state->list.first = state->list.cursor = (int)(line - state->groups.lines.items);
}

static bool act(void *self, struct stage *stage, enum action action)
{
    struct stacks_state *state = self;
    struct stack_groups *groups = &state->groups;
    struct list *list = list_of(state, stage);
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

static enum action click(void *self, struct stage *stage, struct input click)
{
    return list_click(list_of(self, stage), click);
}

static void find(void *self, struct stage *stage, int direction)
{
    list_find_line(list_of(self, stage), direction, (struct lines){describe_line, self, stage});
}

const struct view stacks_view = {
    .name = "stacks",
    .bar = {ACTION_ENTER, ACTION_DETAIL, ACTION_FILTER, ACTION_ALL_THREADS, ACTION_ALL_FRAMES},
    .state_size = sizeof(struct stacks_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
    .click = click,
    .find = find,
};
