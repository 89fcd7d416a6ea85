#include "viewer/export/flame_chart.h"

#include <json-c/json.h>

void flame_chart_init(struct flame_chart *chart, struct analysis *analysis, FILE *out)
{
    *chart = (struct flame_chart){analysis, out, .intervals.analysis = analysis};
    chart->tree = analysis_new_tree(analysis, false);
}

void flame_chart_deinit(struct flame_chart *chart)
{
    call_tree_deinit(&chart->tree);
    array_deinit(&chart->intervals.list);
    array_deinit(&chart->stack);
}

void flame_chart_find_stack(struct flame_chart *chart, uint32_t node)
{
    uint32_t call = call_tree_place(&chart->tree, node);
    chart->stack.count = 0;
    for (; call != CALL_ROOT; call = chart->tree.calls.items[call].parent)
        array_push(&chart->stack, chart->tree.calls.items[call].function);
}

void flame_chart_text(const struct flame_chart *chart, const char *before, const char *text)
{
    json_object *string = json_object_new_string(text);
    fputs(before, chart->out);
    fputs(json_object_to_json_string(string), chart->out);
    json_object_put(string);
}
