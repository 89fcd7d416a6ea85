/* The time in the forward pass of each of a model's modules. */
#include "viewer/verdict/module_table.h"
#include "viewer/views/training_parts.h"

static void write_text(struct view_context *context, struct lines *lines)
{
    const struct training *training = training_to_show(context, lines);
    if (!training)
        return;
    AUTO_ARRAY struct module_table tree = modules_as_tree(training);
    if (tree.rows.count)
        lines_add(lines, STYLE_TITLES,
                  " TOTAL    SELF     TIME  MODULE (forward passes, recomputed ones too)");
    else
        lines_add(lines, STYLE_PLAIN, "No module's forward has been seen.");
    array_each (row, &tree.rows) {
        lines->link = (struct line_link){LINK_MODULE, row->path};
        struct line *line = lines_add(lines, STYLE_PLAIN, "%6s %7s %8s  %*s",
                                      training_percent(training, row->total).text,
                                      training_percent(training, row->self).text,
                                      text_duration(row->total).text, 2 * row->depth, "");
        text_add_clean(&line->text, training->classifier->profile->strings.items[row->name]);
    }
}

static void write_json(struct view_context *context, json_object *into)
{
    const struct training *training = json_add_training(into, context);
    AUTO_ARRAY struct module_table classes = modules_by_class(training),
                                   tree = modules_as_tree(training);
    json_object *rows = json_add_array(into, "rows"), *paths = json_add_array(into, "tree");
    array_each (row, &classes.rows)
        json_add_timed_row(rows, training, row->name, row->self, row->total);
    array_each (row, &tree.rows)
        json_add_count(json_add_timed_row(paths, training, row->name, row->self, row->total),
                       "depth", row->depth);
}

const struct view modules_view = {
    .name = "modules",
    .key = '0',
    .bar = {ACTION_ENTER, ACTION_BACK, ACTION_WINDOW, ACTION_REWIND},
    .write_text = write_text,
    .write_json = write_json,
};
