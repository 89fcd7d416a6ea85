/* The memory view's section on the lines whose pages stay, as text and as JSON. */
#pragma once

#include "viewer/analysis/memory_use.h"
#include "viewer/views/view.h"

/* Adds nothing unless a process grows. Enter on a line shows its stack. */
void kept_lines_write_text(struct view_context *context, const struct memory_use *use,
                           struct lines *lines);
/* Adds "lines" to a process's row, and why there are none. */
void kept_lines_write_json(struct view_context *context, const struct process_memory *process,
                           json_object *row);
