/* Lays an outline out as a flame graph on a grid of cells. The caller deinits its boxes. */
#pragma once

#include "common/text.h"
#include "viewer/analysis/outline.h"

struct flame_box {
    uint32_t branch;
    int depth, left, width;
    uint64_t offset; /* the time that lies to its left */
};

struct flame {
    /* Row by row from the root, and left to right. The largest child stands leftmost. */
    ARRAY(struct flame_box) boxes;
};

/* `zoom` and its ancestors take the whole width. Branches too small for a cell are left out. */
void flame_compute(struct flame *flame, struct outline *outline, uint32_t zoom, int width);

/* The box of that branch, or of its nearest ancestor that has one. */
size_t flame_find(const struct flame *flame, const struct outline *outline, uint32_t branch);

/* What a box says beside its name: its share, or by how much that has changed. */
struct short_text flame_figure(const struct outline *outline, uint32_t branch, bool has_baseline);
