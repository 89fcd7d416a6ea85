/* The time in each of a framework's operators. */
#include "viewer/verdict/operator_table.h"
#include "viewer/views/training_parts.h"

#define UNKNOWN_TOLD_FROM 0.01

static void write_text(struct view_context *context, struct lines *lines)
{
    const struct training *training = training_to_show(context, lines);
    if (!training)
        return;
    AUTO_ARRAY struct operator_table table = operators_of(training);
    bool has_driver = false;
    array_each (row, &table.rows)
        has_driver |= row->in_driver || row->launches;
    if (share_of(table.unknown, training->total) >= UNKNOWN_TOLD_FROM)
        lines_add(lines, STYLE_STRONG,
                  "%s of the time has no native frames, so its operators are unknown.",
                  training_percent(training, table.unknown).text);
    if (table.rows.count)
        lines_add(lines, STYLE_TITLES, "  SELF   TOTAL     TIME%s  OPERATOR",
                  has_driver ? "   DRIVER   LAUNCHES" : "");
    else
        lines_add(lines, STYLE_PLAIN, "No operator has been seen.");
    array_each (row, &table.rows) {
        lines->link = (struct line_link){LINK_OPERATOR, row->name};
        struct line *line =
            lines_add(lines, STYLE_PLAIN, "%6s %7s %8s", training_percent(training, row->self).text,
                      training_percent(training, row->total).text, text_duration(row->self).text);
        AUTO_FREE char *launches =
            alloc_printf("%s%s", row->is_estimated ? "~" : "",
                         row->launches ? text_count(row->launches).text : "-");
        if (has_driver)
            buffer_printf(&line->text, " %8s %10s",
                          row->in_driver ? text_duration(row->in_driver).text : "-", launches);
        buffer_add_string(&line->text, "  ");
        text_add_clean(&line->text, training->classifier->profile->strings.items[row->name]);
    }
}

static void write_json(struct view_context *context, json_object *into)
{
    const struct training *training = json_add_training(into, context);
    AUTO_ARRAY struct operator_table table = operators_of(training);
    json_add_number(into, "unknown", share_of(table.unknown, training->total));
    json_object *rows = json_add_array(into, "rows");
    array_each (each, &table.rows) {
        json_object *row = json_add_timed_row(rows, training, each->name, each->self, each->total);
        json_add_seconds(row, "driver_seconds", each->in_driver);
        json_add_count(row, "launches", each->launches);
        json_add_flag(row, "estimated", each->is_estimated);
    }
}

const struct view ops_view = {
    .name = "ops",
    .key = '0',
    .bar = {ACTION_ENTER, ACTION_BACK, ACTION_WINDOW, ACTION_REWIND},
    .write_text = write_text,
    .write_json = write_json,
};
