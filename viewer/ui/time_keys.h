/* What the keys do to an analysis's window and baseline. */
#pragma once

#include "viewer/analysis/analysis.h"
#include "viewer/widgets/keys.h"

/* Returns whether the action was one of its own and had anything to do. What there is to tell the
 * user goes to `notice`. `live` is the last window without an end, to come back to. */
bool time_keys_act(struct time_range live, struct analysis *analysis, enum action action,
                   struct buffer *notice);
