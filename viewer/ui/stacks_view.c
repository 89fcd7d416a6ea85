/* Where every thread is at the window's end. */
#include "viewer/analysis/stack_groups.h"
#include "viewer/ui/list.h"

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
    if (state->revision != stage->study->revision)
        stack_groups_compute(&state->groups, stage->study);
    state->revision = stage->study->revision;
    state->list.count = (int)state->groups.lines.count;
    return &state->list;
}

static enum style describe_line(void *self, struct study *study, int index, struct buffer *out)
{
    const struct stack_groups *groups = &((struct stacks_state *)self)->groups;
    const struct stack_line *line = &groups->lines.items[index];
    const struct profile *profile = &study->feed->profile;
    stack_line_add_text(groups, line, study, out);
    if (line->kind == LINE_FRAME)
        return style_of_function(profile, profile->frames.items[line->item].function);
    return line->kind == LINE_STATE    ? STYLE_BAR
           : line->kind == LINE_PARKED ? STYLE_FAINT
                                       : STYLE_STRONG;
}

static void draw(void *self, struct stage *stage)
{
    struct stacks_state *state = self;
    if (!list_of(state, stage)->count) {
        view_say(stage->area, stack_groups_why_empty(stage->study));
        return;
    }
    list_draw_lines(&state->list, stage->area, (struct lines){describe_line, state, stage});
    const struct stack_line *line = &state->groups.lines.items[state->list.cursor];
    stage->selection.thread = state->groups.groups.items[line->group]
                                  .threads.items[line->kind == LINE_THREADS ? line->item : 0];
    if (line->kind == LINE_FRAME) {
        stage->selection.frame = line->item;
        stage->selection.function = names_function_of(stage->study->names, line->item);
    }
}

static bool act(void *self, struct stage *stage, enum action action)
{
    return list_move(list_of(self, stage), action);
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
