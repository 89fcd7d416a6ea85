#include "viewer/verdict/breakdown.h"

#include "viewer/analysis/driver_table.h"

#define DEPTH_MAX 200 /* of the tree that is shown; deeper modules count towards their callers */

struct operator_counter {
    struct operator_table table;
    struct idmap ids;
    ARRAY(uint64_t) counted_in; /* by row: the last stack that went into its total */
};

static size_t row_for(struct operator_counter *counter, uint32_t name)
{
    if (!idmap_get(&counter->ids, name)) {
        array_push(&counter->table.rows, (struct operator_row){.name = name});
        array_push(&counter->counted_in, 0);
        idmap_put(&counter->ids, name, counter->table.rows.count);
    }
    return idmap_get(&counter->ids, name) - 1;
}

static void count_stack(struct operator_counter *counter, struct stack_classifier *classifier,
                        const struct profile_stack *stack, uint64_t serial)
{
    struct stack_class reading = stack_classify(classifier, stack->node);
    counter->table.unknown += reading.marks & MARK_NATIVE ? 0 : stack->weight;
    for (bool is_innermost = true; reading.operator_node; is_innermost = false) {
        size_t index = row_for(counter, reading.operator_name);
        struct operator_row *row = array_reach(&counter->table.rows, index);
        uint64_t *counted_in = array_reach(&counter->counted_in, index);
        row->self += is_innermost ? stack->weight : 0;
        row->in_driver += is_innermost && (reading.marks & MARK_DRIVER) ? stack->weight : 0;
        row->total += *counted_in != serial ? stack->weight : 0;
        *counted_in = serial;
        reading = stack_classify(classifier,
                                 classifier->profile->nodes.items[reading.operator_node].parent);
    }
}

static void count_launches(struct operator_counter *counter, const struct training *training)
{
    struct driver_table calls = {0};
    if (training->analysis->calls.tallies.count)
        driver_table_compute(&calls, training->analysis, DRIVER_BY_LINE);
    array_each (part, &calls.parts) {
        uint32_t name = stack_classify(training->classifier, part->tally.site.node).operator_name;
        if (!name || !(part->tally.site.flags & RING_CALL_LAUNCHES))
            continue;
        size_t index = row_for(counter, name);
        struct operator_row *row = array_reach(&counter->table.rows, index);
        row->launches += part->tally.amounts.calls;
        array_each (line, &calls.rows)
            row->is_estimated |= line->key == part->key && line->is_estimated;
    }
    driver_table_deinit(&calls);
}

static int most_self_first(const void *left, const void *right)
{
    const struct operator_row *a = left, *b = right;
    int order = COMPARE(b->self, a->self);
    order = order ? order : COMPARE(b->total, a->total);
    return order ? order : COMPARE(a->name, b->name);
}

struct operator_table operators_of(const struct training *training)
{
    struct operator_counter counter = {0};
    uint64_t serial = 0;
    array_each (trainer, &training->trainers)
        array_each (stack, &trainer->stacks)
            count_stack(&counter, training->classifier, stack, ++serial);
    count_launches(&counter, training);
    idmap_deinit(&counter.ids);
    array_deinit(&counter.counted_in);
    array_sort(&counter.table.rows, most_self_first);
    return counter.table;
}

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
    struct module_table sorted = {0}, tree = {0};
    for (size_t id = 1; id < training->classifier->modules.count; id++)
        if (paths[id].total)
            array_push(&sorted.rows, paths[id]);
    array_sort(&sorted.rows, most_total_first);
    add_children(&tree, training->classifier, &sorted, 0, 0);
    array_deinit(&sorted.rows);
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
    struct idmap ids = {0};
    for (size_t id = 1; id < training->classifier->modules.count; id++) {
        if (!paths[id].total)
            continue;
        if (!idmap_get(&ids, paths[id].name))
            idmap_put(&ids, paths[id].name, classes.rows.count + 1);
        struct module_row *row = array_reach(&classes.rows, idmap_get(&ids, paths[id].name) - 1);
        row->name = paths[id].name;
        row->self += paths[id].self;
        row->total += is_within_own_class(training->classifier, id) ? 0 : paths[id].total;
    }
    idmap_deinit(&ids);
    array_sort(&classes.rows, most_own_time_first);
    return classes;
}
