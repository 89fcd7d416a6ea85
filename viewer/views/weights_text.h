/* Weights as columns, for the screen and for --print alike. */
#pragma once

#include "viewer/analysis/analysis.h"

enum weights_columns {
    COLUMNS_SELF_TIME,  /* shares, and the self time */
    COLUMNS_TOTAL_TIME, /* shares, and the total time */
    COLUMNS_CHANGES,    /* shares, each with its change since the baseline */
};

static inline enum weights_columns weights_columns_for(const struct analysis *analysis,
                                                       bool is_tree)
{
    return analysis->base ? COLUMNS_CHANGES : is_tree ? COLUMNS_TOTAL_TIME : COLUMNS_SELF_TIME;
}

/* Each mark is one cell wide, and stands before that title. */
void weights_add_titles(enum weights_columns columns, const char *self_mark, const char *total_mark,
                        struct buffer *out);
void weights_add_columns(const struct weights *weights, const struct analysis *analysis,
                         enum weights_columns columns, struct buffer *out);
/* Draws the columns on a row of the screen, with changes in colour. Returns where they end. */
int weights_paint_columns(int row, const struct weights *weights, const struct analysis *analysis,
                          enum weights_columns columns, bool is_selected);
/* "self 1.0%, total 12.5% (3.10s), 40.0% of it waiting" */
void weights_add_words(const struct weights *weights, const struct analysis *analysis,
                       struct buffer *out);
