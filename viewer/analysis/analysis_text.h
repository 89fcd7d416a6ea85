/* What an analysis shows and what may be wrong with it, in words. */
#pragma once

#include "viewer/analysis/analysis.h"

/* "0:10 to 0:25", "last 30s" or "since attach". */
void analysis_add_time(const struct analysis *analysis, struct buffer *out);
/* "wall time of rank 1, last 30s, 12 parked threads folded" */
void analysis_add_scope(const struct analysis *analysis, struct buffer *out);
const char *analysis_why_empty(const struct analysis *analysis);
/* What the user should know of the numbers, or NULL. The caller frees it. */
char *analysis_warning(const struct analysis *analysis);
