#include "viewer/analysis/flame.h"

struct callee {
    uint32_t call;
    uint64_t total;
};

static int largest_first(const void *left, const void *right)
{
    const struct callee *a = left, *b = right;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a->call, b->call);
}

static void add_callers(struct flame *flame, const struct call *calls, uint32_t zoom, int width)
{
    int depth = 0;
    for (uint32_t call = zoom; call != CALL_ROOT; call = calls[call].parent)
        depth++;
    flame->boxes.count = 0;
    for (uint32_t call = zoom; depth >= 0; call = calls[call].parent, depth--)
        *array_reach(&flame->boxes, depth) = (struct flame_box){call, depth, 0, width, 0};
}

static int cell_at(uint64_t time, double cells_per_time)
{
    return (int)((double)time * cells_per_time + 0.5);
}

void flame_compute(struct flame *flame, const struct call_tree *tree, uint32_t zoom, int width)
{
    const struct call *calls = tree->calls.items;
    add_callers(flame, calls, zoom, width);
    double scale = calls[zoom].total ? width / (double)calls[zoom].total : 0;
    ARRAY(struct callee) callees = {0};
    for (size_t i = flame->boxes.count - 1; i < flame->boxes.count; i++) {
        struct flame_box parent = flame->boxes.items[i];
        callees.count = 0;
        for (uint32_t call = calls[parent.call].first_child; call; call = calls[call].next_sibling)
            if (cell_at(calls[call].total, scale))
                array_push(&callees, (struct callee){call, calls[call].total});
        array_sort(&callees, largest_first);
        uint64_t offset = parent.offset;
        array_each (callee, &callees) {
            int left = cell_at(offset, scale), right = cell_at(offset + callee->total, scale);
            if (right > left)
                array_push(&flame->boxes, (struct flame_box){callee->call, parent.depth + 1, left,
                                                             right - left, offset});
            offset += callee->total;
        }
    }
    array_deinit(&callees);
}

void flame_deinit(struct flame *flame)
{
    array_deinit(&flame->boxes);
}

size_t flame_find(const struct flame *flame, const struct call_tree *tree, uint32_t call)
{
    for (; call != CALL_ROOT; call = tree->calls.items[call].parent)
        array_each (box, &flame->boxes)
            if (box->call == call)
                return box - flame->boxes.items;
    return 0;
}
