/* Self and total time as columns, for the screen and for --print alike. */
#pragma once

#include "viewer/analysis/analysis.h"

/* The columns are the two shares, and then the self time, or for a tree the total time. Against a
 * baseline, each share has its change instead. Each mark is one cell wide, and stands before that
 * title. */
void weights_add_titles(const struct analysis *analysis, const char *self_mark,
                        const char *total_mark, struct buffer *out);
void weights_add_columns(const struct weights *weights, const struct analysis *analysis,
                         bool is_tree, struct buffer *out);
/* Draws the columns on a row of the screen, with changes in colour. Returns where they end. */
int weights_paint_columns(int row, const struct weights *weights, const struct analysis *analysis,
                          bool is_tree, bool is_selected);
/* "self 1.0%, total 12.5% (3.10s), 40.0% of it waiting" */
void weights_add_words(const struct weights *weights, const struct analysis *analysis,
                       struct buffer *out);
