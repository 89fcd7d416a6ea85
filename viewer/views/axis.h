/* The timeline's axis: round steps of time, and a ruler for them. */
#pragma once

#include "viewer/analysis/analysis.h"

/* Its cells are steps from the start of sampling, cut to `limits`. */
struct axis {
    uint64_t from, step;
    size_t cells;
    struct window limits;
};

/* The least round step at which that many cells hold the window, and the next smaller or larger. */
uint64_t axis_step_for(const struct analysis *analysis, struct window window, size_t cells);
uint64_t axis_next_step(uint64_t step, int direction);
/* The axis with that least step, cut to the window. */
struct axis axis_over(const struct analysis *analysis, struct window window, size_t most_cells);
struct window axis_cell(const struct axis *axis, size_t cell);
bool axis_cell_meets(const struct axis *axis, size_t cell, struct window window);
/* A line of times, each behind a | at its cell. */
void axis_add_ruler(const struct axis *axis, uint64_t origin, struct buffer *out);
/* "steps of 4s before 12:30", if any of the history has been coarsened; returns whether it has. */
bool axis_add_coarseness(const struct analysis *analysis, struct buffer *out);
