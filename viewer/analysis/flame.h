/* Lays a call tree out as a flame graph on a grid of cells. Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/call_tree.h"

struct flame_box {
    uint32_t call;
    int depth, left, width;
    uint64_t offset; /* the time that lies to its left */
};

struct flame {
    /* Row by row from the root, and left to right. The largest callee stands leftmost. */
    ARRAY(struct flame_box) boxes;
};

/* `zoom` and its callers take the whole width. Calls too small for a cell are left out. */
void flame_compute(struct flame *flame, const struct call_tree *tree, uint32_t zoom, int width);
void flame_deinit(struct flame *flame);

/* The box of that call, or of its nearest caller that has one. */
size_t flame_find(const struct flame *flame, const struct call_tree *tree, uint32_t call);
