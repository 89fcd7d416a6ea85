/* The list of all views. */
#pragma once

#include "viewer/views/view.h"

/* In the order of --help and of errors. The tabs have the same order, sorted by key. */
extern const struct view *const views[];
extern const struct choices view_choices; /* its count is that of the views */

/* The view to show if none is named: the overview, unless the options ask for functions. */
const struct view *view_default(const struct analysis *analysis, struct arrangement arrangement);
/* The names of the views that have a trait, as in "top, tree or flame". The caller frees it. */
char *views_with(enum view_trait trait, const char *conjunction);
