/* The `health` view in words, for the screen and for --print alike. */
#pragma once

#include "viewer/analysis/analysis.h"

/* Each line ends with \n. */
void health_add_text(const struct analysis *analysis, struct buffer *out);

/* "steps of 4s before 12:30", if any of the history has been coarsened; returns whether it has. */
bool health_add_coarseness(const struct analysis *analysis, struct buffer *out);
