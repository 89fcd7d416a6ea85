/* The JSON of `tree` and of `flame`, which have the same rows. */
#pragma once

#include "viewer/views/view.h"

void tree_write_json(struct view_context *context, json_object *into);
