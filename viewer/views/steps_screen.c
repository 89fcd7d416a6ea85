#include "viewer/views/steps_screen.h"

#include "viewer/views/steps_text.h"
#include "viewer/views/time_cursor.h"

#define HEADING_ROWS 2
#define PLOT_ROWS_MIN 3
#define PLOT_ROWS_MAX 16
#define ROWS_AROUND_PLOT 3 /* the cursor's, the ruler and the titles */

struct steps_state {
    struct step_table table;
    uint32_t *order;
    struct list list;
    struct time_cursor cursor;
};

static void deinit(void *self)
{
    struct steps_state *state = self;
    step_table_deinit(&state->table);
    free(state->order);
}

static void update(void *self, struct view_context *context)
{
    struct steps_state *state = self;
    if (state->table.revision != context->analysis->revision) {
        step_table_compute(&state->table, view_training(context));
        free(state->order);
        state->order = steps_order(&state->table);
        state->list.count = (int)state->table.rows.count;
    }
    time_cursor_lay_out(&state->cursor, context->analysis, context->area,
                        (int)min_u64(PLOT_MARGIN, context->area.columns / 2));
}

static const struct step_row *row_at(const struct steps_state *state, int index)
{
    return &state->table.rows.items[state->order[index < state->list.count ? index : 0]];
}

static enum style write_row(void *state, struct analysis *analysis, int index, struct buffer *out)
{
    return steps_add_row(row_at(state, index), &analysis->feed->profile, out);
}

/* Takes their rows off the area, but leaves one. */
static void draw_lines(struct lines *lines, struct area *area)
{
    array_each (line, &lines->all)
        if (area->rows > 1)
            paint_field(area_take_top(area, 1).top, 0, area->columns, line->style,
                        buffer_text(&line->text));
    lines_clear(lines, NULL);
}

static void set_footer(const struct steps_state *state, struct view_context *context)
{
    const struct analysis *analysis = context->analysis;
    struct window cell = axis_cell(&state->cursor.axis, time_cursor_cell(&state->cursor, analysis));
    struct step_summary steps = steps_in_cell(&state->table, analysis, cell);
    buffer_printf(&context->facts, "%s to %s",
                  text_moment(sub_sat(cell.from, analysis->health.origin)).text,
                  text_moment(sub_sat(cell.to, analysis->health.origin)).text);
    if (steps.is_grouped)
        buffer_printf(&context->facts, ", mean %s", text_latency(steps.mean).text);
    else if (steps.median)
        buffer_printf(&context->facts, ", median %s, longest %s", text_latency(steps.median).text,
                      text_latency(steps.longest).text);
    if (state->cursor.anchor)
        buffer_add_string(&context->aside, "selecting; v or Enter ends");
    context->selection.thread = row_at(state, state->list.cursor)->series.thread;
    context->selection.is_process = true;
}

static void draw(void *self, struct view_context *context)
{
    struct steps_state *state = self;
    struct area area = context->area;
    if (!state->list.count || !area.rows) {
        paint_message(area, no_steps_text);
        return;
    }
    struct lines lines = {.width = area.columns};
    steps_add_heading(&state->table, context->analysis, &lines);
    /* The plot stays in place as the heading changes with the window. */
    while (lines.all.count < HEADING_ROWS)
        lines_add_empty(&lines, STYLE_PLAIN);
    draw_lines(&lines, &area);
    int room = area.rows - ROWS_AROUND_PLOT;
    int rows = (int)min_u64(
        PLOT_ROWS_MAX, sub_sat(room > 0 ? room : 0, min_u64(state->list.count, area.rows / 3)));
    if (rows >= PLOT_ROWS_MIN)
        steps_add_plot(&state->table, context->analysis, state->cursor.axis, rows, &lines);
    if (lines.all.count)
        time_cursor_draw(&state->cursor, context->analysis, area_take_top(&area, 1).top);
    draw_lines(&lines, &area);
    lines_deinit(&lines);
    AUTO_BUFFER struct buffer titles = {0};
    steps_add_titles(&titles);
    paint_titles(&area, buffer_text(&titles));
    view_draw_rows(context, &state->list, area, write_row, state);
    set_footer(state, context);
}

/* A window that has just been selected takes in whole steps, those of the cursor's process. */
static void widen_to_steps(const struct steps_state *state, struct analysis *analysis)
{
    if (!state->list.count || analysis->revision == state->table.revision)
        return;
    struct window window =
        thread_steps_widen(&row_at(state, state->list.cursor)->series, analysis, analysis->window);
    analysis_set_time(analysis,
                      (struct time_range){.from = sub_sat(window.from, analysis->health.origin),
                                          .to = sub_sat(window.to, analysis->health.origin)});
}

static bool act(void *self, struct view_context *context, enum action action)
{
    struct steps_state *state = self;
    bool is_done = time_cursor_act(&state->cursor, context->analysis, &state->list, action);
    widen_to_steps(state, context->analysis);
    return is_done;
}

static enum action click(void *self, struct view_context *context, struct input click)
{
    struct steps_state *state = self;
    enum action action = time_cursor_click(&state->cursor, context->analysis, &state->list, click);
    widen_to_steps(state, context->analysis);
    return action;
}

static void find(void *self, struct view_context *context, int direction)
{
    struct steps_state *state = self;
    view_find_row(context, &state->list, direction, write_row, state);
}

const struct view_screen steps_screen = {
    sizeof(struct steps_state), deinit, update, draw, act, click, .find = find};
