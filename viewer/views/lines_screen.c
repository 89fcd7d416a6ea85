#include "viewer/views/lines_screen.h"

#include "viewer/views/linked_stacks.h"

struct lines_state {
    struct lines lines;
    uint64_t revision, thinnings;
    int titles; /* 1 if the first line has titles, which do not scroll */

    struct line_link opened; /* whose stacks are shown in place of the view's lines */
    /* Each level that Enter leads to has its own cursor, to come back to. */
    struct list in_view, in_group, in_stacks;
};

static void deinit(void *state)
{
    lines_deinit(&((struct lines_state *)state)->lines);
}

static struct list *list_of(struct lines_state *state)
{
    return state->opened.kind   ? &state->in_stacks
           : state->lines.group ? &state->in_group
                                : &state->in_view;
}

static const struct line *line_at(const struct lines_state *state, int index)
{
    return &state->lines.all.items[state->titles + index];
}

static void rewrite(struct lines_state *state, struct view_context *context)
{
    struct lines *lines = &state->lines;
    lines_clear(lines, state->opened.kind ? NULL : analysis_why_empty(context->analysis));
    lines->width = context->area.columns;
    if (state->opened.kind)
        linked_stacks_write(lines, view_training(context), state->opened);
    else
        context->view->write_text(context, lines);
    if (lines->group && !state->opened.kind && !lines->all.count)
        lines_add(lines, STYLE_PLAIN, "The group has no members any more. Esc goes back.");
    state->titles = lines->all.count && lines->all.items->style == STYLE_TITLES;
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
        state->lines.group = 0;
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
    return line_add_text(line_at(state, index), analysis, out);
}

static void draw_bar(const struct line *line, int row)
{
    AUTO_FREE char *before = alloc_copy(buffer_text(&line->text), line->bar_offset);
    for (int cell = 0, left = text_width(before); cell < line->bar_width; cell++)
        for (enum phase phase = 0; phase < PHASES; phase++)
            if (phases[phase].letter[0] == line->text.data[line->bar_offset + cell])
                paint_text(row, left + cell, STYLE_PHASE_BOX + phase, phases[phase].letter);
}

static void set_footer(const struct lines_state *state, const struct line *line,
                       struct view_context *context)
{
    uint32_t frame = state->opened.kind ? 0 : line->frame; /* a link's stacks select nothing */
    context->selection =
        (struct selection){frame ? names_function_of(context->analysis->names, frame) : 0, frame,
                           line->thread, .is_process = line->is_process};
    bool is_within = state->opened.kind || state->lines.group;
    enum link_kind kind = line->link.kind;
    if (kind)
        buffer_printf(&context->aside, "Enter %s%s",
                      kind == LINK_HEADING ? "goes to the stack"
                      : kind == LINK_GROUP ? "shows the members"
                      : kind > LINK_GROUP  ? "lists them"
                                           : "shows the stacks",
                      is_within ? ", " : "");
    if (is_within)
        buffer_add_string(&context->aside, "Esc goes back");
}

static void draw(void *self, struct view_context *context)
{
    struct lines_state *state = self;
    struct area area = context->area;
    struct list *list = list_of(state);
    if (!state->lines.all.count && state->lines.why_empty) {
        paint_message(area, state->lines.why_empty);
        return;
    }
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

static void follow(struct lines_state *state, struct line_link link)
{
    struct list *list = list_of(state);
    if (link.kind == LINK_HEADING) {
        for (int i = 0; i < list->count; i++)
            if (line_at(state, i)->style == STYLE_BAR && line_at(state, i)->thread == link.id)
                list->first = list->cursor = i;
    } else if (link.kind == LINK_SHOWS_ALL) {
        state->lines.shows_all = true;
    } else if (link.kind == LINK_EXPANDED) {
        state->lines.expanded = state->lines.expanded == link.id ? 0 : link.id;
    } else if (link.kind == LINK_GROUP) {
        state->lines.group = link.id;
        state->in_group = (struct list){0};
    } else {
        state->opened = link;
        state->in_stacks = (struct list){0};
    }
}

static bool act(void *self, struct view_context *context, enum action action)
{
    (void)context;
    struct lines_state *state = self;
    struct list *list = list_of(state);
    if (action == ACTION_ENTER && list->cursor < list->count &&
        line_at(state, list->cursor)->link.kind)
        follow(state, line_at(state, list->cursor)->link);
    else if (action == ACTION_BACK && state->opened.kind)
        state->opened = (struct line_link){0};
    else if (action == ACTION_BACK && state->lines.group)
        state->lines.group = 0;
    else
        return list_move(list, action);
    lines_clear(&state->lines, NULL); /* so that the cursor follows none of them */
    state->revision = 0;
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
