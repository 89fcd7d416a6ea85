/* Time by function, line or library. No name is needed to count functions, or to sort.
 * Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/analysis.h"

enum top_grouping {
    TOP_BY_FUNCTION,
    TOP_BY_LINE,
    TOP_BY_LIBRARY,
    TOP_GROUPINGS
};

struct top_row {
    uint64_t key;             /* the same for as long as the grouping is */
    uint32_t function, frame; /* one of each that it stands for */
    struct weights weights;   /* in totals, what recurs counts once in each stack */
    double sort_key;
};

/* Where there is a baseline, by how much each has changed. */
enum top_order {
    TOP_BY_SELF,
    TOP_BY_TOTAL
};

struct top_rows {
    struct top_row *items;
    size_t count, capacity;
};

struct top {
    struct top_rows rows; /* largest first */
    enum top_grouping grouping;
    const struct call_tree *tree;

    struct top_rows slots;        /* the rows before sorting, after a blank */
    ARRAY(uint32_t) slot_of_call; /* of the calls that have time */
};

extern const char *const top_grouping_names[TOP_GROUPINGS];
extern const char *const top_grouping_titles[TOP_GROUPINGS];

void top_compute(struct top *top, struct analysis *analysis, enum top_grouping grouping,
                 enum top_order order);
void top_deinit(struct top *top);

enum top_side {
    TOP_CALLERS,
    TOP_CALLEES
};

/* Those next to a row in any stack, each with the total of the calls between the two. */
void top_neighbours(const struct top *top, uint64_t key, enum top_side side, struct top_rows *out);

void top_add_name(const struct top *top, const struct top_row *row, struct buffer *out);
