#include "viewer/views/timeline_print.h"

#include "viewer/views/timeline.h"

#define LABEL_WIDTH 26
#define CELLS_MIN 10
#define CELLS_IN_JSON 100

static struct axis axis_for(const struct analysis *analysis, size_t most_cells)
{
    struct window window = window_overlap(analysis->window, timeline_known(analysis));
    uint64_t step = axis_step_for(analysis, window, most_cells);
    uint64_t from = window.from - sub_sat(window.from, analysis->health.origin) % step;
    size_t cells = window_length(window) ? (window.to - from + step - 1) / step : 0;
    return (struct axis){from, step, min_u64(cells, most_cells), window};
}

void timeline_write_text(struct view_context *context, struct lines *lines)
{
    struct analysis *analysis = context->analysis;
    struct timeline timeline = {0};
    struct axis axis = axis_for(analysis, max_u64(sub_sat(lines->width, LABEL_WIDTH), CELLS_MIN));
    timeline_compute(&timeline, analysis, &analysis->snapshot, context->arrangement.by_process);
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "Each column is %s, and shows the state that took most of it:\n",
                  text_span(axis.step).text);
    for (enum cell_state state = 0; state < CELL_STATES; state++)
        buffer_printf(&text, "%s %s%s", cell_states[state].letter, cell_states[state].words,
                      state + 1 < CELL_STATES ? "   " : "\n\n");
    text_add_fitted(&text, timeline.by_process ? "PROCESS" : "THREAD", LABEL_WIDTH);
    axis_add_ruler(&axis, analysis->health.origin, &text);

    AUTO_FREE struct timeline_cell *cells = alloc_zeroed(axis.cells * sizeof(*cells));
    array_each (row, &timeline.rows) {
        AUTO_BUFFER struct buffer label = {0};
        timeline_add_label(&timeline, row, &analysis->feed->profile, &label);
        buffer_add_string(&text, "\n");
        text_add_fitted(&text, buffer_text(&label), LABEL_WIDTH - 1);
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

void timeline_write_json(struct view_context *context, json_object *into)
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
