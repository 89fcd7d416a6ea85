/* The `cuda` view as text and as JSON. */
#pragma once

#include "viewer/views/view.h"

void cuda_write_text(struct view_context *context, struct lines *lines);
void cuda_write_json(struct view_context *context, json_object *into);
