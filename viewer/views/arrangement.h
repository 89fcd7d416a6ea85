/* How the views arrange what they show, as set by --by and --invert and then by keys. No number
 * depends on it. */
#pragma once

#include "viewer/analysis/top.h"

struct arrangement {
    enum top_grouping top;
    bool has_top, has_rows; /* the user has named `top`, or `by_process` */
    bool is_inverted;       /* trees start from the innermost frames */
    bool by_process;        /* of the timeline's rows */
};

/* Whether the user has asked for something that only the views of functions can show. */
static inline bool arrangement_needs_functions(struct arrangement arrangement,
                                               const struct analysis *analysis)
{
    return analysis->base || arrangement.has_top || arrangement.is_inverted;
}
