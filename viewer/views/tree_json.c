#include "viewer/views/tree_json.h"

#include "viewer/analysis/outline.h"

struct listed {
    uint32_t branch;
    uint64_t self, offset;
};

static int largest_first(const void *left, const void *right)
{
    const struct listed *a = left, *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(a->branch, b->branch);
}

static json_object *describe_branch(struct analysis *analysis, const struct outline *outline,
                                    const struct listed *listed)
{
    const struct branch *branch = outline_branch(outline, listed->branch);
    json_object *row = json_object_new_object();
    json_add_text(row, "name", names_function(analysis->names, branch->function));
    json_add_weights(row, analysis, &branch->weights);
    json_add_count(row, "id", listed->branch);
    json_add_count(row, "parent", branch->parent);
    json_add_count(row, "depth", branch->depth);
    json_add_number(row, "left", analysis_share(analysis, listed->offset));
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
    struct outline outline = {0};
    outline_start(&outline, analysis_tree(analysis), context->arrangement.is_inverted);
    AUTO_ARRAY ARRAY(struct listed) all = {0}; /* by id, at first */
    for (uint32_t id = BRANCH_ROOT; id < outline.branches.count; id++) {
        struct branch branch = outline_expand(&outline, id);
        uint64_t offset = array_reach(&all, id)->offset;
        for (uint32_t i = branch.first_child; i < branch.first_child + branch.children; i++) {
            const struct weights *weights = &outline_branch(&outline, i)->weights;
            *array_reach(&all, i) = (struct listed){i, weights->self, offset};
            offset += weights->total;
        }
    }
    array_sort(&all, largest_first);
    json_add_flag(into, "inverted", outline.is_inverted);
    json_add_seconds(into, "seconds", analysis->total);
    json_object *rows = json_add_array(into, "rows");
    array_each (listed, &all)
        if (listed->branch != BRANCH_ROOT)
            json_object_array_add(rows, describe_branch(analysis, &outline, listed));
    outline_deinit(&outline);
}
