/* What the formats with a time axis share: each thread's intervals, their stacks, and JSON text. */
#pragma once

#include "viewer/analysis/intervals.h"

#include <stdio.h>

struct flame_chart {
    struct analysis *analysis;
    FILE *out;
    struct intervals intervals; /* of the current thread */
    struct call_tree tree;
    ARRAY(uint32_t) stack; /* functions, innermost first */
};

void flame_chart_init(struct flame_chart *chart, struct analysis *analysis, FILE *out);
void flame_chart_deinit(struct flame_chart *chart);
/* Sets `stack` to that of an interval's node. */
void flame_chart_find_stack(struct flame_chart *chart, uint32_t node);

/* Writes `before` as it is, and then `text` as a JSON string. These files can be far too large to
 * build in memory, so the library is left only the quoting. */
void flame_chart_text(const struct flame_chart *chart, const char *before, const char *text);
