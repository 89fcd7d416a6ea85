#include "viewer/verdict/operator_table.h"

#include "viewer/analysis/driver_table.h"

struct operator_counter {
    struct operator_table table;
    struct idmap ids;
    ARRAY(uint64_t) counted_in; /* by row: the last stack that went into its total */
};

static size_t row_for(struct operator_counter *counter, uint32_t name)
{
    uint32_t index = idmap_index(&counter->ids, name);
    array_reach(&counter->table.rows, index)->name = name;
    return index;
}

static void count_stack(struct operator_counter *counter, struct stack_classifier *classifier,
                        const struct profile_stack *stack, uint64_t serial)
{
    struct stack_class class = stack_classify(classifier, stack->node);
    counter->table.unknown += class.marks & MARK_NATIVE ? 0 : stack->weight;
    for (bool is_innermost = true; class.operator_node; is_innermost = false) {
        size_t index = row_for(counter, class.operator_name);
        struct operator_row *row = array_reach(&counter->table.rows, index);
        uint64_t *counted_in = array_reach(&counter->counted_in, index);
        row->self += is_innermost ? stack->weight : 0;
        row->in_driver += is_innermost && (class.marks & MARK_DRIVER) ? stack->weight : 0;
        row->total += *counted_in != serial ? stack->weight : 0;
        *counted_in = serial;
        class = stack_classify(classifier,
                               classifier->profile->nodes.items[class.operator_node].parent);
    }
}

static void count_launches(struct operator_counter *counter, const struct training *training)
{
    AUTO_DRIVER_TABLE struct driver_table calls = {0};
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
