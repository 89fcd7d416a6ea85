#include "viewer/analysis/flame.h"

/* In a damaged file sums can wrap, and a part outweigh the whole. */
static int cell_at(uint64_t time, double cells_per_time, int width)
{
    double cell = (double)time * cells_per_time + 0.5;
    return cell < width ? (int)cell : width;
}

void flame_compute(struct flame *flame, struct outline *outline, uint32_t zoom, int width)
{
    flame->boxes.count = 0;
    uint32_t id = zoom;
    for (int depth = outline_branch(outline, zoom)->depth; depth >= 0; depth--) {
        *array_reach(&flame->boxes, depth) = (struct flame_box){id, depth, 0, width, 0};
        id = outline_branch(outline, id)->parent;
    }
    double scale = share_of(width, outline_branch(outline, zoom)->weights.total);
    for (size_t i = flame->boxes.count - 1; i < flame->boxes.count; i++) {
        struct flame_box box = flame->boxes.items[i];
        struct branch parent = outline_expand(outline, box.branch);
        uint64_t offset = box.offset;
        for (id = parent.first_child; id < parent.first_child + parent.children; id++) {
            uint64_t total = outline_branch(outline, id)->weights.total;
            int left = cell_at(offset, scale, width), right = cell_at(offset + total, scale, width);
            if (!cell_at(total, scale, width))
                break;
            if (right > left)
                array_push(&flame->boxes,
                           (struct flame_box){id, box.depth + 1, left, right - left, offset});
            offset += total;
        }
    }
}

size_t flame_find(const struct flame *flame, const struct outline *outline, uint32_t branch)
{
    for (; branch != BRANCH_ROOT; branch = outline_branch(outline, branch)->parent)
        array_each (box, &flame->boxes)
            if (box->branch == branch)
                return box - flame->boxes.items;
    return 0;
}

struct short_text flame_figure(const struct outline *outline, uint32_t branch, bool has_baseline)
{
    const struct weights *weights = &outline_branch(outline, branch)->weights;
    const struct weights *all = call_tree_all(outline->tree);
    return has_baseline ? text_change(weights_total_change(weights, all))
                        : text_percent(share_of(weights->total, all->total));
}
