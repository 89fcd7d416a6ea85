/* The variables of --locals, as `stacks` shows them. No other view or export has them. */
#pragma once

#include "viewer/views/json.h"
#include "viewer/views/lines.h"

/* As lines_add_frames, with that thread's variables under each frame. */
void lines_add_frames_and_locals(struct lines *lines, const struct analysis *analysis,
                                 struct call_tree *tree, uint32_t call, uint32_t thread);

/* Adds "locals" to a row that has that call's "frames", if the source has variables. */
void json_add_locals(json_object *row, const struct analysis *analysis, struct call_tree *tree,
                     uint32_t call, uint32_t thread);
