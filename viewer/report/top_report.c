#include "viewer/analysis/top.h"
#include "viewer/analysis/weights_text.h"
#include "viewer/report/report.h"

void top_print(struct study *study, FILE *out)
{
    struct top top = {0};
    AUTO_BUFFER struct buffer line = {0};
    top_compute(&top, study, study->choice.arrangement.top, TOP_BY_SELF);
    weights_add_titles(weights_columns_for(study, false), " ", " ", &line);
    buffer_printf(&line, "  %-7s %s", "KIND", top_grouping_titles[top.grouping]);
    fprintf(out, "%s\n", top.rows.count ? buffer_text(&line) : study_why_empty(study));
    array_each (row, &top.rows) {
        buffer_truncate(&line, 0);
        weights_add_columns(&row->weights, study, weights_columns_for(study, false), &line);
        buffer_printf(&line, "  %-7s ", names_kind(study->names, row->function));
        top_add_name(&top, row, &line);
        fprintf(out, "%s\n", buffer_text(&line));
    }
    top_deinit(&top);
}

static json_object *describe_row(struct study *study, const struct top *top,
                                 const struct top_row *row)
{
    json_object *object = json_object_new_object();
    AUTO_BUFFER struct buffer name = {0};
    top_add_name(top, row, &name);
    json_add_text(object, "name", buffer_text(&name));
    json_add_weights(object, study, &row->weights);
    json_add_text(object, "kind", names_kind(study->names, row->function));
    if (top->grouping != TOP_BY_LIBRARY)
        json_add_file(object, study->names, row->function);
    return object;
}

void top_describe(struct study *study, json_object *into)
{
    struct top top = {0};
    top_compute(&top, study, study->choice.arrangement.top, TOP_BY_SELF);
    json_add_text(into, "by", top_grouping_names[top.grouping]);
    json_add_count(into, "samples", study->health.totals.samples);
    json_add_seconds(into, "seconds", study->total);
    json_object *rows = json_add_array(into, "rows");
    array_each (row, &top.rows)
        json_object_array_add(rows, describe_row(study, &top, row));
    top_deinit(&top);
}
