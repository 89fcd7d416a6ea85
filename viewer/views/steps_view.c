/* The time of a training step over the run, and a row for each process that trains. */
#include "viewer/names/labels.h"
#include "viewer/views/steps_screen.h"
#include "viewer/views/steps_text.h"
#include "viewer/views/training_parts.h"

#define PLOT_ROWS 8

static void add_plot(const struct step_table *table, const struct analysis *analysis,
                     struct lines *lines)
{
    struct axis axis = plot_axis(analysis, analysis_covered(analysis), lines->width);
    size_t before = lines->all.count;
    steps_add_plot(table, analysis, axis, PLOT_ROWS, lines);
    if (lines->all.count == before)
        return;
    lines_add(lines, STYLE_FAINT, "%*sA column is %s: # up to its %s.", PLOT_MARGIN, "",
              text_span(axis.step).text,
              step_table_sum_up(table, analysis).is_grouped ? "groups' pace, : to their slowest"
                                                            : "median step, : to its longest");
    lines_add_empty(lines, STYLE_PLAIN);
}

static void add_rest(const struct step_table *table, const uint32_t *order, struct lines *lines)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t i = STEP_ROWS_IN_ORDER; i < table->rows.count; i++) {
        uint64_t step = step_summary_time(&table->rows.items[order[i]].summary);
        least = min_u64(least, step);
        most = max_u64(most, step);
    }
    struct line *line = lines_add(lines, STYLE_FAINT, "and %s more",
                                  text_count(table->rows.count - STEP_ROWS_IN_ORDER).text);
    if (least && strcmp(text_latency(least).text, text_latency(most).text) == 0)
        buffer_printf(&line->text, ", each with a median of %s", text_latency(least).text);
    else if (least)
        buffer_printf(&line->text, ", with medians from %s to %s", text_latency(least).text,
                      text_latency(most).text);
    buffer_add_string(&line->text, "; --json has all");
}

static void write_text(struct view_context *context, struct lines *lines)
{
    const struct analysis *analysis = context->analysis;
    struct step_table table = {0};
    step_table_compute(&table, view_training(context));
    AUTO_FREE uint32_t *order = steps_order(&table);
    lines->why_empty = no_steps_text;
    if (table.rows.count) {
        steps_add_heading(&table, analysis, lines);
        lines_add_empty(lines, STYLE_PLAIN);
        add_plot(&table, analysis, lines);
        steps_add_titles(&lines_add_empty(lines, STYLE_TITLES)->text);
        for (size_t i = 0; i < min_u64(table.rows.count, STEP_ROWS_IN_ORDER); i++)
            steps_add_row(&table.rows.items[order[i]], &analysis->feed->profile,
                          &lines_add_empty(lines, STYLE_PLAIN)->text);
        if (table.rows.count > STEP_ROWS_IN_ORDER)
            add_rest(&table, order, lines);
        lines_add_absences(lines, view_training(context));
    }
    step_table_deinit(&table);
}

static void add_if(json_object *object, const char *key, bool is_known, json_object *value)
{
    json_object_object_add(object, key, is_known ? value : NULL);
    if (!is_known)
        json_object_put(value);
}

static void add_time(json_object *object, const char *key, uint64_t time)
{
    add_if(object, key, time, json_number(share_of(time, SECOND)));
}

static void describe(json_object *object, const struct step_summary *steps)
{
    static const char *const sources[STEP_SOURCES] = {
        [STEPS_FROM_NOTHING] = "",        [STEPS_FROM_PROBE] = "probe",
        [STEPS_FROM_COUNTER] = "counter", [STEPS_FROM_PHASES] = "phases",
        [STEPS_FROM_LINES] = "lines",     [STEPS_FROM_WAKING] = "waits"};
    bool moves = steps->state == STEPS_MOVING && !steps->may_be_passes;
    add_if(object, "steps", steps->is_counted && !steps->may_be_passes,
           json_object_new_uint64(steps->count));
    add_time(object, "step_seconds", moves ? steps->median : 0);
    add_time(object, "mean_seconds", moves ? steps->mean : 0);
    add_time(object, "pass_seconds", steps->may_be_passes ? step_summary_time(steps) : 0);
    add_time(object, "p99_seconds", moves ? steps->p99 : 0);
    add_if(object, "steps_per_second", moves, json_number(share_of(SECOND, steps->mean)));
    add_if(object, "last_step", steps->number_plus_1,
           json_object_new_uint64(steps->number_plus_1 - 1));
    add_if(object, "passes", steps->passes, json_object_new_uint64(steps->passes));
    add_time(object, "seconds_without_step",
             step_summary_is_silent(steps) && steps->is_silence_certain ? steps->silence : 0);
    json_add_flag(object, "grouped", steps->is_grouped);
    json_add_flag(object, "stalled", steps->state == STEPS_STALLED);
    add_if(object, "signal", steps->source, json_object_new_string(sources[steps->source]));
    json_add_flag(object, "estimated", steps_are_estimated(steps->source));
}

static void write_json(struct view_context *context, json_object *into)
{
    const struct profile *profile = &context->analysis->feed->profile;
    struct step_table table = {0};
    step_table_compute(&table, view_training(context));
    struct step_summary all = step_table_sum_up(&table, context->analysis);
    describe(into, &all);
    json_object *rows = json_add_array(into, "rows");
    array_each (row, &table.rows) {
        AUTO_FREE char *name = label_of_process(profile, row->process);
        json_object *object = json_add_named_row(rows, name, share_of(1, table.rows.count));
        json_add_process(object, profile, row->process);
        describe(object, &row->summary);
    }
    step_table_deinit(&table);
}

const struct view steps_view = {
    .name = "steps",
    .key = '9',
    .bar = {ACTION_SELECT, ACTION_BASELINE, ACTION_REWIND, ACTION_MORE, ACTION_LESS},
    .write_text = write_text,
    .write_json = write_json,
    .screen = &steps_screen,
};
