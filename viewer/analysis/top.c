#include "viewer/analysis/top.h"

#include "viewer/names/labels.h"

#include <math.h>

const char *const top_grouping_names[] = {"function", "line", "library"};
const char *const top_grouping_titles[] = {"FUNCTION", "LINE", "LIBRARY"};

static uint64_t key_of(const struct top *top, const struct tree_call *call)
{
    struct names *names = top->tree->names;
    if (top->grouping == TOP_BY_FUNCTION)
        return call->function;
    if (top->grouping == TOP_BY_LIBRARY)
        return hash_span(top->tree->profile->functions.items[call->function].kind,
                         library_of_function(top->tree->profile, call->function));
    const struct source_place *place = names_native_line(names, call->frame);
    uint64_t key =
        key_of_pair(call->function, place ? place->line : names_line(names, call->frame));
    return place ? hash_span(key, span_of_string(place->file)) : key;
}

static void assign_slots(struct top *top)
{
    const struct call_tree *tree = top->tree;
    AUTO_IDMAP struct idmap slot_ids = {0};
    AUTO_ARRAY ARRAY(uint32_t) known = {0}; /* by function, or by frame */
    top->slots.count = top->slot_of_call.count = 0;
    array_push(&top->slots, (struct top_row){0});
    (void)array_reach(&top->slot_of_call, tree->calls.count - 1);
    for (uint32_t id = 1; id < tree->calls.count; id++) {
        const struct tree_call *call = &tree->calls.items[id];
        if (weights_are_empty(&call->weights))
            continue;
        uint32_t *slot =
            array_reach(&known, top->grouping == TOP_BY_LINE ? call->frame : call->function);
        uint64_t key = *slot ? 0 : key_of(top, call);
        if (!*slot && (*slot = idmap_index(&slot_ids, key) + 1) == top->slots.count)
            array_push(&top->slots, (struct top_row){key, call->function, .frame = call->frame});
        top->slot_of_call.items[id] = *slot;
    }
}

/* Adds each call to its slot's row, knowing how often each slot is among its callers. Slot zero
 * takes the calls that do not count. */
static void add_up(const struct call_tree *tree, const uint32_t *slot_of_call,
                   struct top_rows *rows)
{
    AUTO_FREE uint32_t *entered = alloc_zeroed(rows->count * sizeof(*entered));
    const struct tree_call *calls = tree->calls.items;
    uint32_t last = CALL_ROOT;
    for (uint32_t id; (id = call_tree_next(tree, last, true)) != CALL_ROOT; last = id) {
        for (; last != calls[id].parent; last = calls[last].parent)
            entered[slot_of_call[last]]--;
        struct weights *sum = &rows->items[slot_of_call[id]].weights;
        weights_add_self(sum, &calls[id].weights);
        if (!entered[slot_of_call[id]]++)
            weights_add_total(sum, &calls[id].weights);
    }
}

static int highest_first(const void *left, const void *right)
{
    const struct top_row *a = left, *b = right;
    if (a->sort_key != b->sort_key)
        return COMPARE(b->sort_key, a->sort_key);
    /* Where the first of the two times is equal, their sum compares the other. */
    int other = COMPARE(b->weights.self + b->weights.total, a->weights.self + a->weights.total);
    return other ? other : COMPARE(a->frame, b->frame);
}

static void sort_rows(const struct top_rows *slots, const struct weights *all, enum top_order order,
                      struct top_rows *out)
{
    out->count = 0;
    for (size_t slot = 1; slot < slots->count; slot++) {
        struct top_row row = slots->items[slot];
        row.sort_key = fabs(
            (order == TOP_BY_SELF ? weights_self_change : weights_total_change)(&row.weights, all));
        if (!weights_are_empty(&row.weights))
            array_push(out, row);
    }
    array_sort(out, highest_first);
}

void top_compute(struct top *top, struct analysis *analysis, enum top_grouping grouping,
                 enum top_order order)
{
    top->grouping = grouping;
    top->tree = grouping == TOP_BY_LINE ? analysis_source_tree(analysis) : analysis_tree(analysis);
    assign_slots(top);
    add_up(top->tree, top->slot_of_call.items, &top->slots);
    sort_rows(&top->slots, call_tree_all(top->tree), order, &top->rows);
}

void top_deinit(struct top *top)
{
    array_deinit(&top->rows);
    array_deinit(&top->slots);
    array_deinit(&top->slot_of_call);
}

void top_neighbours(const struct top *top, uint64_t key, enum top_side side, struct top_rows *out)
{
    AUTO_ARRAY struct top_rows slots = {0};
    uint32_t chosen = 0;
    array_each (row, &top->slots) {
        chosen = slots.count && row->key == key ? slots.count : chosen;
        array_push(&slots, (struct top_row){row->key, row->function, .frame = row->frame});
    }
    AUTO_FREE uint32_t *edges = alloc_zeroed(top->tree->calls.count * sizeof(*edges));
    for (uint32_t id = 1; chosen && id < top->slot_of_call.count; id++) {
        uint32_t callee = top->slot_of_call.items[id];
        uint32_t caller = top->slot_of_call.items[top->tree->calls.items[id].parent];
        if (caller != callee && (side == TOP_CALLERS ? callee : caller) == chosen)
            edges[id] = side == TOP_CALLERS ? caller : callee;
    }
    add_up(top->tree, edges, &slots);
    if (side == TOP_CALLERS)
        array_each (row, &slots) /* what was added up is the callee's own */
            row->weights.self = row->weights.self_waiting = row->weights.base_self = 0;
    sort_rows(&slots, &(struct weights){.total = call_tree_all(top->tree)->total}, TOP_BY_TOTAL,
              out);
    while (out->count && !out->items[out->count - 1].weights.total) /* only in the baseline */
        out->count--;
}

void top_add_name(const struct top *top, const struct top_row *row, struct buffer *out)
{
    struct names *names = top->tree->names;
    if (top->grouping == TOP_BY_LIBRARY) {
        label_add_library(top->tree->profile, row->function, out);
        return;
    }
    bool by_line = top->grouping == TOP_BY_LINE;
    buffer_add_string(out, by_line ? names_frame(names, row->frame)
                                   : names_function(names, row->function));
    const struct source_place *place = by_line ? names_native_line(names, row->frame) : NULL;
    if (place) {
        AUTO_FREE char *file = text_clean(span_of_string(text_basename(place->file)));
        buffer_printf(out, " (%s:%u)", file, place->line);
    }
}
