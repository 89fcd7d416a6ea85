/* Each thread's or process's state through time. It shows time beyond the analysis's window,
 * faintly, since this is where windows are chosen. */
#include "viewer/views/time_cursor.h"
#include "viewer/views/timeline.h"
#include "viewer/views/view.h"

#define PRINTED_LABEL_WIDTH 26
#define CELLS_MIN 10
#define CELLS_IN_JSON 100
#define LABEL_WIDTH 22
#define BAR_HEIGHTS 7
#define RULER_FROM_ROWS 6

struct timeline_state {
    struct snapshot snapshot; /* of all the time that is known */
    struct timeline timeline;
    uint64_t scope_revision;
    struct list list;
    struct time_cursor cursor;

    /* The rows on the screen, kept while only the window changes. */
    ARRAY(struct timeline_cell) cells;
    uint64_t cells_key;
};

static void deinit(void *self)
{
    struct timeline_state *state = self;
    snapshot_deinit(&state->snapshot);
    timeline_deinit(&state->timeline);
    array_deinit(&state->cells);
}

static void list_rows(struct timeline_state *state, struct view_context *context)
{
    struct analysis *analysis = context->analysis;
    if (state->scope_revision == analysis->scope_revision)
        return;
    state->scope_revision = analysis->scope_revision;
    const struct snapshot *whole = &analysis->snapshot;
    if (!window_is_all(analysis->window)) {
        struct snapshot_source source = analysis_snapshot_source(analysis);
        snapshot_take(&state->snapshot, &source, WINDOW_ALL);
        whole = &state->snapshot;
    }
    timeline_compute(&state->timeline, analysis, whole, context->arrangement.by_process);
    state->list.count = (int)state->timeline.rows.count;
}

static void update(void *self, struct view_context *context)
{
    struct timeline_state *state = self;
    list_rows(state, context);
    time_cursor_lay_out(&state->cursor, context->analysis, context->area,
                        (int)min_u64(LABEL_WIDTH, context->area.columns / 3));
}

static void fill_cells(struct timeline_state *state, struct analysis *analysis, int end)
{
    const struct axis *axis = &state->cursor.axis;
    const uint64_t inputs[] = {analysis->scope_revision, axis->from, axis->step, axis->cells,
                               key_of_pair(state->list.first, end)};
    uint64_t key = hash_span(0, (struct span){(const uint8_t *)inputs, sizeof(inputs)});
    array_make_room(&state->cells, (end - state->list.first) * axis->cells);
    for (int i = state->list.first; key != state->cells_key && i < end; i++)
        timeline_fill(&state->timeline, &state->timeline.rows.items[i], analysis, axis,
                      &state->cells.items[(i - state->list.first) * axis->cells]);
    state->cells_key = key;
}

/* A bar as high as its share on a CPU; where there is next to none, the state's letter. */
static const char *symbol_of(const struct timeline_cell *cell, enum cell_state shown)
{
    static const char *const bars[BAR_HEIGHTS] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                                  "\u2585", "\u2586", "\u2587"};
    int height = (int)(share_of(cell->parts[CELL_RUNNING], cell->whole) * BAR_HEIGHTS + 0.5);
    if (!height && shown != CELL_RUNNING)
        return shown == CELL_SLEEPING ? paint_symbol("\u00b7", ".") : cell_states[shown].letter;
    return paint_symbol(bars[min_u64(sub_sat(height, 1), BAR_HEIGHTS - 1)],
                        cell_states[shown].letter);
}

static enum style write_label(void *self, struct analysis *analysis, int index, struct buffer *out)
{
    const struct timeline *timeline = &((struct timeline_state *)self)->timeline;
    timeline_add_label(timeline, &timeline->rows.items[index], &analysis->feed->profile, out);
    return STYLE_PLAIN;
}

static const struct timeline_cell *cells_of(const struct timeline_state *state, int index)
{
    return &state->cells.items[(index - state->list.first) * state->cursor.axis.cells];
}

static void draw_cells(const struct timeline_state *state, const struct analysis *analysis,
                       int index)
{
    const struct timeline_cell *cells = cells_of(state, index);
    bool shows_phases = state->timeline.rows.items[index].shows_phases;
    for (size_t i = 0; i < state->cursor.axis.cells; i++) {
        int part = timeline_cell_largest(&cells[i]);
        enum style style = part < 0 || !axis_cell_meets(&state->cursor.axis, i, analysis->window)
                               ? STYLE_FAINT
                               : (shows_phases ? STYLE_PHASE_BOX : STYLE_RUNNING) + part;
        if (part >= 0 || !shows_phases)
            paint_text(list_screen_row(&state->list, index), state->cursor.left + (int)i, style,
                       part < 0       ? " "
                       : shows_phases ? phases[part].letter
                                      : symbol_of(&cells[i], part));
    }
}

static void draw_ruler(const struct timeline_state *state, const struct analysis *analysis,
                       struct area area)
{
    const struct axis *axis = &state->cursor.axis;
    AUTO_BUFFER struct buffer text = {0};
    text_add_fitted(&text, state->timeline.by_process ? "PROCESS" : "THREAD", state->cursor.left);
    axis_add_ruler(axis, analysis->health.origin, &text);
    paint_field(area.top, 0, area.columns, STYLE_BAR, buffer_text(&text));
    time_cursor_draw(&state->cursor, analysis, area.top + 1);
}

static void draw_legend(const struct analysis *analysis, int row)
{
    int column = 0;
    for (enum cell_state shown = 0; shown < (analysis->health.has_waits ? CELL_STATES : 1);
         shown++) {
        struct timeline_cell cell = {.whole = 1};
        cell.parts[shown] = 1;
        AUTO_FREE char *text =
            alloc_printf("%s %s  ", symbol_of(&cell, shown), cell_states[shown].words);
        column = paint_text(row, column, STYLE_RUNNING + shown, text);
    }
    AUTO_BUFFER struct buffer note = {0};
    if (!axis_add_coarseness(analysis, &note))
        buffer_add_string(&note, paint_symbol("height: on a CPU", ""));
    paint_text(row, column, STYLE_FAINT, buffer_text(&note));
}

static void set_footer(const struct timeline_state *state, struct view_context *context)
{
    size_t index = time_cursor_cell(&state->cursor, context->analysis);
    const struct timeline_cell *cell = &cells_of(state, state->list.cursor)[index];
    struct window window = axis_cell(&state->cursor.axis, index);
    uint64_t origin = context->analysis->health.origin;
    buffer_printf(&context->facts, "%s to %s", text_moment(sub_sat(window.from, origin)).text,
                  text_moment(sub_sat(window.to, origin)).text);
    bool shows_phases = state->timeline.rows.items[state->list.cursor].shows_phases;
    for (int part = 0; part < PHASES; part++)
        if (cell->parts[part])
            buffer_printf(&context->facts, ", %s %s",
                          shows_phases ? phases[part].name : cell_states[part].words,
                          text_percent(share_of(cell->parts[part], cell->whole)).text);
    if (state->cursor.anchor)
        buffer_add_string(&context->aside, "selecting; v or Enter ends");
    context->selection.thread = state->timeline.rows.items[state->list.cursor].thread;
    context->selection.is_process = state->timeline.by_process;
}

static void draw(void *self, struct view_context *context)
{
    struct timeline_state *state = self;
    struct analysis *analysis = context->analysis;
    struct area area = context->area;
    if (!state->list.count || !area.rows) {
        paint_message(area, analysis_why_empty(analysis));
        return;
    }
    if (area.rows >= RULER_FROM_ROWS) {
        draw_ruler(state, analysis, area_take_top(&area, 2));
        draw_legend(analysis, area_take_bottom(&area, 1).top);
    }
    area.columns = state->cursor.left - 1;
    view_draw_rows(context, &state->list, area, write_label, state);
    int end = list_show(&state->list, area);
    fill_cells(state, analysis, end);
    for (int i = state->list.first; i < end; i++)
        draw_cells(state, analysis, i);
    set_footer(state, context);
}

static bool act(void *self, struct view_context *context, enum action action)
{
    struct timeline_state *state = self;
    if (action != ACTION_GROUP)
        return time_cursor_act(&state->cursor, context->analysis, &state->list, action);
    context->arrangement.by_process = !context->arrangement.by_process;
    state->scope_revision = state->cells_key = state->list.cursor = 0;
    return true;
}

static enum action click(void *self, struct view_context *context, struct input click)
{
    struct timeline_state *state = self;
    return time_cursor_click(&state->cursor, context->analysis, &state->list, click);
}

static void find(void *self, struct view_context *context, int direction)
{
    struct timeline_state *state = self;
    view_find_row(context, &state->list, direction, write_label, state);
}

static struct axis axis_for(const struct analysis *analysis, size_t most_cells)
{
    struct window window = window_overlap(analysis->window, timeline_known(analysis));
    return axis_over(analysis, window, most_cells);
}

static void write_text(struct view_context *context, struct lines *lines)
{
    struct analysis *analysis = context->analysis;
    struct timeline timeline = {0};
    struct axis axis =
        axis_for(analysis, max_u64(sub_sat(lines->width, PRINTED_LABEL_WIDTH), CELLS_MIN));
    timeline_compute(&timeline, analysis, &analysis->snapshot, context->arrangement.by_process);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "Each column is %s, and shows the state that took most of it:\n",
                  text_span(axis.step).text);
    for (enum cell_state state = 0; state < CELL_STATES; state++)
        buffer_printf(&text, "%s %s%s", cell_states[state].letter, cell_states[state].words,
                      state + 1 < CELL_STATES ? "   " : "\n\n");
    text_add_fitted(&text, timeline.by_process ? "PROCESS" : "THREAD", PRINTED_LABEL_WIDTH);
    axis_add_ruler(&axis, analysis->health.origin, &text);

    AUTO_FREE struct timeline_cell *cells = alloc_zeroed(axis.cells * sizeof(*cells));
    array_each (row, &timeline.rows) {
        AUTO_BUFFER struct buffer label = {0};
        timeline_add_label(&timeline, row, &analysis->feed->profile, &label);
        buffer_add_string(&text, "\n");
        text_add_fitted(&text, buffer_text(&label), PRINTED_LABEL_WIDTH - 1);
        buffer_add_string(&text, " ");
        timeline_fill(&timeline, row, analysis, &axis, cells);
        for (size_t i = 0; i < axis.cells; i++) {
            int part = timeline_cell_largest(&cells[i]);
            buffer_add_string(&text, part < 0            ? " "
                                     : row->shows_phases ? phases[part].letter
                                                         : cell_states[part].letter);
        }
    }
    buffer_add_string(&text, "\n");
    if (timeline.rows.count && axis.cells)
        lines_add_text(lines, buffer_text(&text));
    timeline_deinit(&timeline);
}

static void describe_phases(const struct timeline_cell *cells, size_t count, json_object *into)
{
    json_object *names = json_add_array(into, "phases");
    for (size_t i = 0; i < count; i++) {
        int phase = timeline_cell_largest(&cells[i]);
        json_object_array_add(names,
                              phase >= 0 ? json_object_new_string(phases[phase].name) : NULL);
    }
}

static void describe_states(const struct timeline_cell *cells, size_t count, bool has_waits,
                            json_object *object)
{
    for (enum cell_state state = 0; state < (has_waits ? CELL_STATES : 1); state++) {
        json_object *shares = json_add_array(object, cell_states[state].key);
        for (size_t i = 0; i < count; i++)
            json_object_array_add(shares,
                                  json_number(share_of(cells[i].parts[state], cells[i].whole)));
    }
}

static void write_json(struct view_context *context, json_object *into)
{
    struct analysis *analysis = context->analysis;
    struct timeline timeline = {0};
    struct axis axis = axis_for(analysis, CELLS_IN_JSON);
    timeline_compute(&timeline, analysis, &analysis->snapshot, context->arrangement.by_process);
    AUTO_FREE uint64_t *by_thread =
        alloc_zeroed(analysis->snapshot.threads.count * sizeof(*by_thread));
    array_each (stack, &analysis->shown)
        by_thread[stack->thread] += stack->weight;

    json_add_text(into, "by", timeline.by_process ? "process" : "thread");
    json_add_seconds(into, "start", sub_sat(axis.from, analysis->health.origin));
    json_add_seconds(into, "step", axis.step);
    const struct profile *profile = &analysis->feed->profile;
    AUTO_FREE struct timeline_cell *cells = alloc_zeroed(axis.cells * sizeof(*cells));
    json_object *rows = json_add_array(into, "rows"), *last = NULL;
    array_each (row, &timeline.rows) {
        timeline_fill(&timeline, row, analysis, &axis, cells);
        if (row->shows_phases) {
            describe_phases(cells, axis.cells, last);
            continue;
        }
        uint64_t shown = 0;
        for (size_t i = row->first; i < row->first + row->count; i++)
            shown += by_thread[timeline.threads.items[i]];
        AUTO_BUFFER struct buffer label = {0};
        timeline_add_label(&timeline, row, profile, &label);
        last = json_add_named_row(rows, buffer_text(&label), analysis_share(analysis, shown));
        if (!timeline.by_process)
            json_add_count(last, "tid", profile->threads.items[row->thread].tid);
        json_add_process(last, profile, profile->threads.items[row->thread].process);
        describe_states(cells, axis.cells, analysis->health.has_waits, last);
    }
    json_sort_by_share(rows);
    timeline_deinit(&timeline);
}

static const struct view_screen screen = {
    sizeof(struct timeline_state), deinit, update, draw, act, click, .find = find};

const struct view timeline_view = {
    .name = "timeline",
    .key = '4',
    .traits = VIEW_GROUPS_THREADS,
    .bar = {ACTION_SELECT, ACTION_BASELINE, ACTION_REWIND, ACTION_MORE, ACTION_LESS, ACTION_GROUP},
    .write_text = write_text,
    .write_json = write_json,
    .screen = &screen,
};
