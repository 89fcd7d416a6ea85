#include "viewer/verdict/operator_table.h"

#include "viewer/analysis/driver_table.h"

static struct operator_row *row_for(struct operator_table *table, struct idmap *ids, uint32_t name)
{
    uint32_t index = idmap_index(ids, name);
    array_reach(&table->rows, index)->name = name;
    return &table->rows.items[index];
}

static void count_stack(struct operator_table *table, struct idmap *ids,
                        struct stack_classifier *classifier, const struct profile_stack *stack,
                        uint64_t serial)
{
    struct stack_class class = stack_classify(classifier, stack->node);
    table->unknown += class.marks & MARK_NATIVE ? 0 : stack->weight;
    for (bool is_innermost = true; class.operator_node; is_innermost = false) {
        struct operator_row *row = row_for(table, ids, class.operator_name);
        row->self += is_innermost ? stack->weight : 0;
        row->in_driver += is_innermost && (class.marks & MARK_DRIVER) ? stack->weight : 0;
        row->total += row->counted_in != serial ? stack->weight : 0;
        row->counted_in = serial;
        class = stack_classify(classifier,
                               classifier->profile->nodes.items[class.operator_node].parent);
    }
}

static void count_launches(struct operator_table *table, struct idmap *ids,
                           const struct training *training)
{
    AUTO_DRIVER_TABLE struct driver_table calls = {0};
    if (training->analysis->calls.tallies.count)
        driver_table_compute(&calls, training->analysis, DRIVER_BY_LINE);
    array_each (part, &calls.parts) {
        uint32_t name = stack_classify(training->classifier, part->tally.site.node).operator_name;
        if (!name || !(part->tally.site.flags & RING_CALL_LAUNCHES))
            continue;
        struct operator_row *row = row_for(table, ids, name);
        row->launches += part->tally.amounts.calls;
        array_each (line, &calls.rows)
            row->is_estimated |= line->key == part->key && line->is_estimated;
    }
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
    struct operator_table table = {0};
    AUTO_IDMAP struct idmap ids = {0}; /* numbers the rows, by name */
    uint64_t serial = 0;
    array_each (trainer, &training->trainers)
        array_each (stack, &trainer->stacks)
            count_stack(&table, &ids, training->classifier, stack, ++serial);
    count_launches(&table, &ids, training);
    array_sort(&table.rows, most_self_first);
    return table;
}
