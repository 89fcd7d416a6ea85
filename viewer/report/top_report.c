#include "viewer/analysis/analysis_text.h"
#include "viewer/analysis/top.h"
#include "viewer/report/report.h"
#include "viewer/views/weights_text.h"

void top_print(struct analysis *analysis, struct arrangement arrangement, FILE *out)
{
    struct top top = {0};
    AUTO_BUFFER struct buffer line = {0};
    top_compute(&top, analysis, arrangement.top, TOP_BY_SELF);
    weights_add_titles(weights_columns_for(analysis, false), " ", " ", &line);
    buffer_printf(&line, "  %-7s %s", "KIND", top_grouping_titles[top.grouping]);
    fprintf(out, "%s\n", top.rows.count ? buffer_text(&line) : analysis_why_empty(analysis));
    array_each (row, &top.rows) {
        buffer_truncate(&line, 0);
        weights_add_columns(&row->weights, analysis, weights_columns_for(analysis, false), &line);
        buffer_printf(&line, "  %-7s ", names_kind(analysis->names, row->function));
        top_add_name(&top, row, &line);
        fprintf(out, "%s\n", buffer_text(&line));
    }
    top_deinit(&top);
}

static json_object *describe_row(struct analysis *analysis, const struct top *top,
                                 const struct top_row *row)
{
    json_object *object = json_object_new_object();
    AUTO_BUFFER struct buffer name = {0};
    top_add_name(top, row, &name);
    json_add_text(object, "name", buffer_text(&name));
    json_add_weights(object, analysis, &row->weights);
    json_add_text(object, "kind", names_kind(analysis->names, row->function));
    if (top->grouping != TOP_BY_LIBRARY)
        json_add_file(object, analysis->names, row->function);
    return object;
}

void top_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into)
{
    struct top top = {0};
    top_compute(&top, analysis, arrangement.top, TOP_BY_SELF);
    json_add_text(into, "by", top_grouping_names[top.grouping]);
    json_add_count(into, "samples", analysis->health.totals.samples);
    json_add_seconds(into, "seconds", analysis->total);
    json_object *rows = json_add_array(into, "rows");
    array_each (row, &top.rows)
        json_object_array_add(rows, describe_row(analysis, &top, row));
    top_deinit(&top);
}
