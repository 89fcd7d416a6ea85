#include "viewer/analysis/top.h"

static int in_order(uint64_t first_a, uint64_t first_b, const struct top_row *a,
                    const struct top_row *b)
{
    if (first_a != first_b)
        return COMPARE(first_b, first_a);
    /* Where the first of the two times is equal, their sum compares the other. */
    int other = COMPARE(b->self + b->total, a->self + a->total);
    return other ? other : COMPARE(a->function, b->function);
}

static int by_self(const void *left, const void *right)
{
    const struct top_row *a = left, *b = right;
    return in_order(a->self, b->self, a, b);
}

static int by_total(const void *left, const void *right)
{
    const struct top_row *a = left, *b = right;
    return in_order(a->total, b->total, a, b);
}

/* Depth first, knowing how often each function is among the callers. Rows are by function id. */
static void add_up(const struct call_tree *tree, struct top_row *rows)
{
    AUTO_FREE uint32_t *entered = alloc_zeroed(tree->profile->functions.count * sizeof(*entered));
    const struct call *calls = tree->calls.items;
    for (uint32_t id = calls[CALL_ROOT].first_child; id != CALL_ROOT;) {
        const struct call *call = &calls[id];
        rows[call->function].self += call->self;
        if (!entered[call->function]++)
            rows[call->function].total += call->total;
        if (call->first_child) {
            id = call->first_child;
            continue;
        }
        for (; id != CALL_ROOT; id = calls[id].parent) {
            entered[calls[id].function]--;
            if (calls[id].next_sibling)
                break;
        }
        id = calls[id].next_sibling;
    }
}

void top_compute(struct top *top, const struct call_tree *tree, enum top_order order)
{
    size_t functions = tree->profile->functions.count;
    AUTO_FREE struct top_row *all = alloc_zeroed(functions * sizeof(*all));
    add_up(tree, all);
    top->rows.count = 0;
    for (uint32_t function = 0; function < functions; function++)
        if (all[function].total)
            array_push(&top->rows,
                       (struct top_row){function, all[function].self, all[function].total});
    array_sort(&top->rows, order == TOP_BY_SELF ? by_self : by_total);
}

void top_deinit(struct top *top)
{
    array_deinit(&top->rows);
}
