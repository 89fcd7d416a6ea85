/* The tree and the flame graph, which have the same rows. */
#include "viewer/analysis/analysis_text.h"
#include "viewer/analysis/flame.h"
#include "viewer/report/report.h"
#include "viewer/views/weights_text.h"

#define PRINTED_FROM 0.001 /* of the time */

static bool is_printed(const struct weights *weights, const struct weights *all)
{
    return share_of(weights->total, all->total) >= PRINTED_FROM ||
           share_of(weights->base_total, all->base_total) >= PRINTED_FROM;
}

static void print_branches(struct analysis *analysis, struct outline *outline, FILE *out)
{
    const struct weights *all = call_tree_all(outline->tree);
    ARRAY(uint32_t) pending = {0};
    array_push(&pending, BRANCH_ROOT);
    while (pending.count) {
        struct branch branch = outline_expand(outline, pending.items[--pending.count]);
        for (uint32_t child = branch.first_child + branch.children; child-- > branch.first_child;)
            if (is_printed(&outline_branch(outline, child)->weights, all))
                array_push(&pending, child);
        if (!branch.depth)
            continue;
        AUTO_BUFFER struct buffer line = {0};
        weights_add_columns(&branch.weights, analysis, weights_columns_for(analysis, true), &line);
        fprintf(out, "%s %*s%s\n", buffer_text(&line), branch.depth, "",
                names_function(analysis->names, branch.function));
    }
    array_deinit(&pending);
}

void tree_print(struct analysis *analysis, struct arrangement arrangement, FILE *out)
{
    struct outline outline = {0};
    outline_start(&outline, analysis_tree(analysis), arrangement.is_inverted);
    AUTO_BUFFER struct buffer titles = {0};
    weights_add_titles(weights_columns_for(analysis, true), " ", " ", &titles);
    buffer_printf(&titles, "  FUNCTION, then its %s of %s or more",
                  outline.is_inverted ? "callers" : "callees", text_percent(PRINTED_FROM).text);
    fprintf(out, "%s\n", analysis->total ? buffer_text(&titles) : analysis_why_empty(analysis));
    print_branches(analysis, &outline, out);
    outline_deinit(&outline);
}

static void add_box(struct analysis *analysis, const struct outline *outline,
                    const struct flame_box *box, struct buffer *line)
{
    const struct branch *branch = outline_branch(outline, box->branch);
    const char *name = box->depth ? names_function(analysis->names, branch->function) : "all";
    struct short_text figure = flame_figure(outline, box->branch, analysis->base);
    int room = box->width - 2 - (int)strlen(figure.text);
    bool has_figure = *figure.text && room > (analysis->base ? 0 : text_width(name));
    buffer_add_string(line, "|");
    text_add_fitted(line, name, has_figure ? room - 1 : box->width - 1);
    if (has_figure)
        buffer_printf(line, " %s ", figure.text);
}

void flame_print(struct analysis *analysis, struct arrangement arrangement, FILE *out)
{
    if (!analysis->total) {
        fprintf(out, "%s\n", analysis_why_empty(analysis));
        return;
    }
    struct outline outline = {0};
    struct flame flame = {0};
    outline_start(&outline, analysis_tree(analysis), arrangement.is_inverted);
    flame_compute(&flame, &outline, BRANCH_ROOT, report_width() - 1);
    AUTO_BUFFER struct buffer line = {0};
    int column = 0;
    array_each (box, &flame.boxes) {
        if (box->left > column)
            buffer_printf(&line, "%-*s", box->left - column, column ? "|" : "");
        add_box(analysis, &outline, box, &line);
        column = box->left + box->width;
        if (box == &flame.boxes.items[flame.boxes.count - 1] || box[1].depth != box->depth) {
            fprintf(out, "%s|\n", buffer_text(&line));
            buffer_truncate(&line, 0);
            column = 0;
        }
    }
    flame_deinit(&flame);
    outline_deinit(&outline);
}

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
    return row;
}

/* An inverted tree has very many rows, and one takes ten times less memory once it is text. json-c
 * prints a number's own spelling as it is. */
static json_object *as_text(json_object *row)
{
    json_object *text = json_object_new_double_s(
        0, json_object_to_json_string_ext(row, JSON_C_TO_STRING_SPACED |
                                                   JSON_C_TO_STRING_NOSLASHESCAPE));
    json_object_put(row);
    return text;
}

void tree_describe(struct analysis *analysis, struct arrangement arrangement, json_object *into)
{
    struct outline outline = {0};
    outline_start(&outline, analysis_tree(analysis), arrangement.is_inverted);
    ARRAY(struct listed) all = {0}; /* by id, at first */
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
            json_object_array_add(rows, as_text(describe_branch(analysis, &outline, listed)));
    array_deinit(&all);
    outline_deinit(&outline);
}
