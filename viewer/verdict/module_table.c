#include "viewer/verdict/module_table.h"

#define DEPTH_MAX 200 /* of the tree that is shown; deeper modules count towards their callers */

/* By the classifier's ids. The caller frees them. */
static struct module_row *weigh_paths(const struct training *training)
{
    const struct stack_classifier *classifier = training->classifier;
    struct module_row *rows = alloc_zeroed((classifier->modules.count + 1) * sizeof(*rows));
    array_each (trainer, &training->trainers)
        array_each (stack, &trainer->stacks)
            rows[stack_classify(training->classifier, stack->node).module].self += stack->weight;
    for (size_t id = classifier->modules.count; id-- > 1;) {
        rows[id].name = classifier->modules.items[id].name;
        rows[id].path = id;
        rows[id].total += rows[id].self;
        rows[classifier->modules.items[id].parent].total += rows[id].total;
    }
    return rows;
}

static int most_total_first(const void *left, const void *right)
{
    const struct module_row *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->path, b->path);
}

static void add_children(struct module_table *tree, const struct stack_classifier *classifier,
                         const struct module_table *sorted, uint32_t parent, int depth)
{
    array_each (each, &sorted->rows) {
        if (classifier->modules.items[each->path].parent != parent)
            continue;
        struct module_row row = *each;
        row.depth = depth;
        row.self = depth < DEPTH_MAX ? row.self : row.total;
        array_push(&tree->rows, row);
        if (depth < DEPTH_MAX && row.self < row.total)
            add_children(tree, classifier, sorted, row.path, depth + 1);
    }
}

struct module_table modules_as_tree(const struct training *training)
{
    AUTO_FREE struct module_row *paths = weigh_paths(training);
    AUTO_ARRAY struct module_table sorted = {0};
    for (size_t id = 1; id < training->classifier->modules.count; id++)
        if (paths[id].total)
            array_push(&sorted.rows, paths[id]);
    array_sort(&sorted.rows, most_total_first);
    struct module_table tree = {0};
    add_children(&tree, training->classifier, &sorted, 0, 0);
    return tree;
}

static bool is_within_own_class(const struct stack_classifier *classifier, uint32_t path)
{
    const struct module_path *paths = classifier->modules.items;
    uint32_t outer = paths[path].parent;
    while (outer && paths[outer].name != paths[path].name)
        outer = paths[outer].parent;
    return outer;
}

static int most_own_time_first(const void *left, const void *right)
{
    const struct module_row *a = left, *b = right;
    return a->self != b->self ? COMPARE(b->self, a->self) : most_total_first(a, b);
}

struct module_table modules_by_class(const struct training *training)
{
    AUTO_FREE struct module_row *paths = weigh_paths(training);
    struct module_table classes = {0};
    AUTO_IDMAP struct idmap ids = {0};
    for (size_t id = 1; id < training->classifier->modules.count; id++) {
        if (!paths[id].total)
            continue;
        uint32_t index = idmap_index(&ids, paths[id].name);
        struct module_row *row = array_reach(&classes.rows, index);
        row->name = paths[id].name;
        row->self += paths[id].self;
        row->total += is_within_own_class(training->classifier, id) ? 0 : paths[id].total;
    }
    array_sort(&classes.rows, most_own_time_first);
    return classes;
}
