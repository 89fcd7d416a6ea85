#include "viewer/views/tree_json.h"

#include "viewer/analysis/outline.h"

static json_object *describe_branch(struct analysis *analysis, const struct outline *outline,
                                    uint32_t id, uint64_t offset)
{
    const struct branch *branch = outline_branch(outline, id);
    json_object *row = json_object_new_object();
    json_add_text(row, "name", names_function(analysis->names, branch->function));
    json_add_weights(row, analysis, &branch->weights);
    json_add_count(row, "id", id);
    json_add_count(row, "parent", branch->parent);
    json_add_count(row, "depth", branch->depth);
    json_add_number(row, "left", analysis_share(analysis, offset));
    json_add_text(row, "kind", names_kind(analysis->names, branch->function));
    json_add_file(row, analysis->names, branch->function);
    /* An inverted tree has very many rows, and one takes ten times less memory once it is text.
     * json-c prints a number's own spelling as it is. */
    json_object *text = json_object_new_double_s(
        0, json_object_to_json_string_ext(row, JSON_C_TO_STRING_SPACED |
                                                   JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(row);
    return text;
}

void tree_write_json(struct view_context *context, json_object *into)
{
    struct analysis *analysis = context->analysis;
    AUTO_OUTLINE struct outline outline = {0};
    outline_start(&outline, analysis_tree(analysis), context->arrangement.is_inverted);
    AUTO_ARRAY ARRAY(struct weighed_id) all = {0}; /* with their self time */
    AUTO_ARRAY ARRAY(uint64_t) offsets = {0};
    for (uint32_t id = BRANCH_ROOT; id < outline.branches.count; id++) {
        struct branch branch = outline_expand(&outline, id);
        uint64_t offset = *array_reach(&offsets, id);
        for (uint32_t i = branch.first_child; i < branch.first_child + branch.children; i++) {
            array_push(&all, (struct weighed_id){i, outline_branch(&outline, i)->weights.self});
            *array_reach(&offsets, i) = offset;
            offset += outline_branch(&outline, i)->weights.total;
        }
    }
    array_sort(&all, most_weight_first);
    json_add_flag(into, "inverted", outline.is_inverted);
    json_add_seconds(into, "seconds", analysis->total);
    json_object *rows = json_add_array(into, "rows");
    array_each (each, &all)
        json_object_array_add(
            rows, describe_branch(analysis, &outline, each->id, *array_reach(&offsets, each->id)));
}
