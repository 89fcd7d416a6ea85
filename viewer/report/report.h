/* --print: writes one view once, as text or as JSON. */
#pragma once

#include "viewer/views/view.h"

/* `view` is NULL for the one with which the screen would start. */
void report_write(const struct view *view, struct analysis *analysis,
                  struct arrangement arrangement, bool as_json, FILE *out);
