#include "viewer/views/lines_screen.h"

#include "viewer/views/linked_stacks.h"

struct lines_state {
    struct lines lines;
    uint64_t revision, thinnings;
    int titles; /* 1 if the first line has titles, which do not scroll */

    /* Where Enter has led. Each level has its own cursor, to come back to. */
    uint32_t group;
    struct line_link opened;
    struct list in_view, in_group, in_stacks;
};

static void deinit(void *state)
{
    lines_deinit(&((struct lines_state *)state)->lines);
}

static struct list *list_of(struct lines_state *state)
{
    return state->opened.kind ? &state->in_stacks
           : state->group     ? &state->in_group
                              : &state->in_view;
}

static const struct line *line_at(const struct lines_state *state, int index)
{
    return &state->lines.all.items[state->titles + index];
}

static void rewrite(struct lines_state *state, struct view_context *context)
{
    struct lines *lines = &state->lines;
    lines_deinit(lines);
    *lines = (struct lines){.width = context->area.columns, .group = state->group};
    if (state->opened.kind)
        linked_stacks_write(lines, view_training(context), state->opened);
    else
        context->view->write_text(context, lines);
    if (state->group && !state->opened.kind && !lines->all.count)
        lines_add(lines, STYLE_PLAIN, "The group has no members any more. Esc goes back.");
    state->titles = !state->opened.kind && lines->all.count && lines->all.items->style == STYLE_BAR;
    list_of(state)->count = (int)lines->all.count - state->titles;
}

static void update(void *self, struct view_context *context)
{
    struct lines_state *state = self;
    const struct analysis *analysis = context->analysis;
    if (state->revision == analysis->revision && state->lines.width == context->area.columns &&
        !state->lines.is_live)
        return;
    int cursor = list_of(state)->cursor;
    bool is_followed = cursor && (size_t)state->titles + cursor < state->lines.all.count;
    uint64_t key = is_followed ? line_at(state, cursor)->key : 0;
    if (state->thinnings != analysis->thinnings) { /* ids in links mean something else now */
        state->opened = (struct line_link){0};
        state->group = 0;
    }
    state->revision = analysis->revision;
    state->thinnings = analysis->thinnings;
    rewrite(state, context);
    struct list *list = list_of(state);
    if (key)
        list->cursor = 0;
    for (int i = 0; key && i < list->count; i++)
        if (line_at(state, i)->key == key)
            list->cursor = i;
}

static enum style write_row(void *state, struct analysis *analysis, int index, struct buffer *out)
{
    line_add_text(line_at(state, index), analysis, out);
    return line_at(state, index)->style;
}

static void draw_bar(const struct line *line, int row)
{
    /* What comes before the bar need not take a byte to a cell. */
    struct cursor text = cursor_over(buffer_span(&line->text));
    AUTO_BUFFER struct buffer before = {0};
    while (text.left && text_width(buffer_text(&before)) < line->bar_column)
        text_add_utf8(&before, text_take_utf8(&text));
    for (int cell = 0; cell < line->bar_width; cell++) {
        char letter = (char)cursor_uint(&text, 1);
        for (enum phase phase = 0; phase < PHASES; phase++)
            if (phases[phase].letter[0] == letter)
                paint_text(row, line->bar_column + cell, STYLE_PHASE_BOX + phase,
                           phases[phase].letter);
    }
}

static void set_footer(const struct lines_state *state, const struct line *line,
                       struct view_context *context)
{
    context->selection.thread = line->thread;
    context->selection.is_process = line->is_process;
    bool is_within = state->opened.kind || state->group;
    if (line->link.kind)
        buffer_printf(&context->aside, "Enter shows the %s%s",
                      line->link.kind == LINK_GROUP ? "members" : "stacks", is_within ? ", " : "");
    if (is_within)
        buffer_add_string(&context->aside, "Esc goes back");
}

static void draw(void *self, struct view_context *context)
{
    struct lines_state *state = self;
    struct area area = context->area;
    struct list *list = list_of(state);
    if (!state->lines.all.count && !state->opened.kind)
        paint_message(area, analysis_why_empty(context->analysis));
    if (state->titles)
        paint_titles(&area, buffer_text(&line_at(state, -1)->text));
    struct area below = area_take_bottom(
        &area, state->lines.repeats_cut_line ? (int)sub_sat(area.rows, list->count + 1) : 0);
    view_draw_rows(context, list, area, write_row, state);
    for (int end = list_show(list, area), i = list->first; i < end; i++)
        draw_bar(line_at(state, i), list_screen_row(list, i));
    if (!list->count)
        return;
    const struct line *line = line_at(state, list->cursor);
    if (paint_width(buffer_text(&line->text)) > area.columns)
        paint_wrapped(below, STYLE_PLAIN, buffer_text(&line->text));
    set_footer(state, line, context);
}

static bool act(void *self, struct view_context *context, enum action action)
{
    (void)context;
    struct lines_state *state = self;
    struct list *list = list_of(state);
    struct line_link link = {0};
    if (action == ACTION_ENTER && list->count)
        link = line_at(state, (int)min_u64(list->cursor, list->count - 1))->link;
    if (link.kind == LINK_GROUP) {
        state->group = link.id;
        state->in_group = (struct list){0};
    } else if (link.kind) {
        state->opened = link;
        state->in_stacks = (struct list){0};
    } else if (action == ACTION_BACK && state->opened.kind) {
        state->opened = (struct line_link){0};
    } else if (action == ACTION_BACK && state->group) {
        state->group = 0;
    } else {
        return list_move(list, action);
    }
    lines_deinit(&state->lines); /* which has the next update write them again */
    return true;
}

static enum action click(void *state, struct view_context *context, struct input click)
{
    (void)context;
    return list_click(list_of(state), click);
}

static void find(void *state, struct view_context *context, int direction)
{
    view_find_row(context, list_of(state), direction, write_row, state);
}

const struct view_screen lines_screen = {
    sizeof(struct lines_state), deinit, update, draw, act, click, .find = find};
