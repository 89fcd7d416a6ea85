/* Time by function. No name is needed to count or to sort. Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/call_tree.h"

struct top_row {
    uint32_t function;
    uint64_t self;
    uint64_t total; /* with its callees; a recursive function counts once in each stack */
};

enum top_order {
    TOP_BY_SELF,
    TOP_BY_TOTAL
};

struct top {
    ARRAY(struct top_row) rows; /* largest first */
};

void top_compute(struct top *top, const struct call_tree *tree, enum top_order order);
void top_deinit(struct top *top);
