/* `overview`, `phases`, `ops`, `modules` and `ranks`: each shows a sheet, and Enter opens the
 * stacks behind a line, or the members of a group. */
#include "viewer/views/sheet.h"
#include "viewer/widgets/list.h"

struct verdict_state {
    struct sheet sheet;
    uint64_t revision, thinnings;
    struct sheet_link opened;
    uint32_t group; /* that is open, or zero */
    struct list in_sheet, in_group, in_evidence;
    int skipped; /* a first line of titles, which stays where it is */
};

static void deinit(void *self)
{
    struct verdict_state *state = self;
    sheet_deinit(&state->sheet);
}

static struct list *list_of(struct verdict_state *state)
{
    return state->opened.kind ? &state->in_evidence
           : state->group     ? &state->in_group
                              : &state->in_sheet;
}

static const struct sheet_line *line_at(const struct verdict_state *state, int index)
{
    return &state->sheet.lines.items[state->skipped + index];
}

static void update(struct verdict_state *state, struct stage *stage, sheet_writer *write)
{
    if (state->revision == stage->analysis->revision && state->sheet.width == stage->area.columns)
        return;
    state->revision = stage->analysis->revision;
    if (state->thinnings != stage->analysis->thinnings) { /* their ids mean something else now */
        state->opened = (struct sheet_link){0};
        state->group = 0;
    }
    state->thinnings = stage->analysis->thinnings;
    training_compute(&stage->training, stage->analysis);
    sheet_deinit(&state->sheet);
    state->sheet = (struct sheet){.width = stage->area.columns, .group = state->group};
    if (state->opened.kind)
        evidence_write(&state->sheet, &stage->training, state->opened);
    else
        write(&state->sheet, &stage->training);
    if (state->group && !state->opened.kind && state->sheet.lines.count == 0)
        sheet_add(&state->sheet, TONE_PLAIN, "The group has no members any more. Esc goes back.");
    state->skipped = !state->opened.kind && state->sheet.lines.count &&
                     state->sheet.lines.items[0].tone == TONE_TITLES;
    list_of(state)->count = (int)state->sheet.lines.count - state->skipped;
}

static enum style describe_line(void *self, struct analysis *analysis, int index,
                                struct buffer *out)
{
    static const enum style styles[] = {
        [TONE_PLAIN] = STYLE_PLAIN, [TONE_FAINT] = STYLE_FAINT,   [TONE_STRONG] = STYLE_STRONG,
        [TONE_TITLES] = STYLE_BAR,  [TONE_ALARM] = STYLE_WARNING, [TONE_CALM] = STYLE_GOOD,
    };
    const struct sheet_line *line = line_at(self, index);
    const struct profile *profile = &analysis->feed->profile;
    sheet_line_add_text(line, analysis->names, out);
    return line->tone == TONE_FRAME
               ? style_of_function(profile, profile->frames.items[line->frame].function)
               : styles[line->tone];
}

static void draw_bar(const struct sheet_line *line, int row)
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

static void draw_with(sheet_writer *write, struct verdict_state *state, struct stage *stage)
{
    update(state, stage, write);
    struct area area = stage->area;
    struct list *list = list_of(state);
    if (state->skipped && area.rows > 1)
        paint_field(area_take_top(&area, 1).top, 0, area.columns, STYLE_BAR,
                    buffer_text(&line_at(state, -1)->text));
    list_draw_lines(list, area, (struct lines){describe_line, state, stage});
    for (int end = list_show(list, area), i = list->first; i < end; i++)
        draw_bar(line_at(state, i), list_screen_row(list, i));
    if (!list->count)
        return;
    const struct sheet_line *line = line_at(state, list->cursor);
    stage->selection.thread = line->link.kind == LINK_THREAD ? line->link.id : 0;
    bool is_within = state->opened.kind || state->group;
    if (line->link.kind)
        buffer_printf(&stage->aside, "Enter shows the %s%s",
                      line->link.kind == LINK_GROUP ? "members" : "stacks", is_within ? ", " : "");
    if (is_within)
        buffer_add_string(&stage->aside, "Esc goes back");
}

static void follow(struct verdict_state *state, struct sheet_link link)
{
    if (link.kind == LINK_GROUP)
        state->group = link.id;
    else
        state->opened = link;
    if (link.kind)
        *list_of(state) = (struct list){0};
}

static bool act_with(sheet_writer *write, struct verdict_state *state, struct stage *stage,
                     enum action action)
{
    update(state, stage, write);
    struct list *list = list_of(state);
    if (action == ACTION_ENTER && !state->opened.kind && list->count) {
        follow(state, line_at(state, (int)min_u64(list->cursor, list->count - 1))->link);
    } else if (action == ACTION_BACK && state->opened.kind) {
        state->opened = (struct sheet_link){0};
    } else if (action == ACTION_BACK && state->group) {
        state->group = 0;
    } else {
        return action == ACTION_ENTER || list_move(list, action);
    }
    state->revision = 0;
    return true;
}

static enum action click(void *state, struct stage *stage, struct input click)
{
    (void)stage;
    return list_click(list_of(state), click);
}

static void find(void *state, struct stage *stage, int direction)
{
    list_find_line(list_of(state), direction, (struct lines){describe_line, state, stage});
}

#define VERDICT_VIEW(title)                                                          \
    static void draw_##title(void *state, struct stage *stage)                       \
    {                                                                                \
        draw_with(title##_write, state, stage);                                      \
    }                                                                                \
    static bool act_in_##title(void *state, struct stage *stage, enum action action) \
    {                                                                                \
        return act_with(title##_write, state, stage, action);                        \
    }                                                                                \
    const struct view title##_view = {                                               \
        .name = #title,                                                              \
        .bar = {ACTION_ENTER, ACTION_BACK, ACTION_WINDOW, ACTION_REWIND},            \
        .state_size = sizeof(struct verdict_state),                                  \
        .deinit = deinit,                                                            \
        .draw = draw_##title,                                                        \
        .act = act_in_##title,                                                       \
        .click = click,                                                              \
        .find = find,                                                                \
    }

VERDICT_VIEW(overview);
VERDICT_VIEW(phases);
VERDICT_VIEW(ops);
VERDICT_VIEW(modules);
VERDICT_VIEW(ranks);
