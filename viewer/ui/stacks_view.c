/* Where every thread is now. */
#include "viewer/analysis/stack_groups.h"
#include "viewer/ui/view.h"

struct stacks_state {
    struct stack_groups groups;
    uint64_t revision;
    int cursor, first;
};

static void deinit(void *state)
{
    stack_groups_deinit(&((struct stacks_state *)state)->groups);
}

static bool act(void *self, struct study *study, struct area area, enum action action)
{
    struct stacks_state *state = self;
    if (state->revision != study->revision)
        stack_groups_compute(&state->groups, study);
    state->revision = study->revision;
    state->cursor = cursor_after(action, state->cursor, (int)state->groups.lines.count, area);
    return action != ACTION_BACK;
}

static enum style style_of_line(const struct stack_line *line, const struct profile *profile)
{
    if (line->kind == LINE_FRAME)
        return style_of_function(profile, profile->frames.items[line->item].function);
    return line->kind == LINE_STATE    ? STYLE_BAR
           : line->kind == LINE_PARKED ? STYLE_FAINT
                                       : STYLE_STRONG;
}

static struct selection draw(void *self, struct study *study, struct area area)
{
    struct stacks_state *state = self;
    act(state, study, area, ACTION_NONE);
    int count = (int)state->groups.lines.count;
    if (!count) {
        paint_text(area.top + area.rows / 3, 2, STYLE_PLAIN, "No thread is left.");
        return (struct selection){0};
    }
    const struct stack_line *lines = state->groups.lines.items;
    state->first = scroll_to(state->first, state->cursor, area.rows, count);
    for (int i = state->first; i < count && i < state->first + area.rows; i++) {
        AUTO_BUFFER struct buffer text = {0};
        stack_line_add_text(&state->groups, &lines[i], study, &text);
        paint_field(area.top + i - state->first, 0, area.columns,
                    i == state->cursor ? STYLE_SELECTED
                                       : style_of_line(&lines[i], &study->feed->profile),
                    buffer_text(&text));
    }
    const struct stack_line *line = &lines[state->cursor];
    return (struct selection){.thread =
                                  state->groups.groups.items[line->group]
                                      .threads.items[line->kind == LINE_THREADS ? line->item : 0]};
}

const struct view stacks_view = {
    .name = "stacks",
    .own_keys =
        ACTION_BIT(ACTION_FILTER) | ACTION_BIT(ACTION_ALL_THREADS) | ACTION_BIT(ACTION_ALL_FRAMES),
    .shows_threads = true,
    .state_size = sizeof(struct stacks_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
};
