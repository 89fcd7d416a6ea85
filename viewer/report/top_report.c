#include "viewer/analysis/top.h"
#include "viewer/report/report.h"

void top_print(struct study *study, FILE *out)
{
    struct top top = {0};
    top_compute(&top, study_tree(study), TOP_BY_SELF);
    if (top.rows.count)
        fprintf(out, "%7s %7s %8s  %-7s %s\n", "SELF", "TOTAL", "TIME", "KIND", "FUNCTION");
    else
        fprintf(out, "%s\n", study_why_empty(study));
    array_each (row, &top.rows)
        fprintf(out, "%7s %7s %8s  %-7s %s\n", text_percent(study_share(study, row->self)).text,
                text_percent(study_share(study, row->total)).text, text_duration(row->self).text,
                names_kind(study->names, row->function),
                names_function(study->names, row->function));
    top_deinit(&top);
}

static json_object *describe_row(struct study *study, const struct top_row *row)
{
    json_object *object = json_object_new_object();
    AUTO_BUFFER struct buffer place = {0};
    names_add_place(study->names, row->function, true, &place);
    json_add_text(object, "name", names_function(study->names, row->function));
    json_add_number(object, "share", study_share(study, row->self));
    json_add_number(object, "total", study_share(study, row->total));
    json_add_seconds(object, "seconds", row->self);
    json_add_text(object, "kind", names_kind(study->names, row->function));
    json_add_text(object, "file", buffer_text(&place));
    return object;
}

void top_describe(struct study *study, json_object *into)
{
    json_add_count(into, "samples", study->health.totals.samples);
    json_add_seconds(into, "seconds", study->total);
    json_object *rows = json_add_array(into, "rows");
    struct top top = {0};
    top_compute(&top, study_tree(study), TOP_BY_SELF);
    array_each (row, &top.rows)
        json_object_array_add(rows, describe_row(study, row));
    top_deinit(&top);
}
