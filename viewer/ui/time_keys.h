/* What the keys do to an analysis's window and baseline. Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/analysis.h"
#include "viewer/widgets/keys.h"

struct time_keys {
    struct time_range live; /* the last window without an end, to come back to */
};

/* Returns whether the action was one of its own and had anything to do. What there is to tell the
 * user goes to `notice`. */
bool time_keys_act(struct time_keys *keys, struct analysis *analysis, enum action action,
                   struct buffer *notice);
/* To be told before anything else may change the window. */
void time_keys_note(struct time_keys *keys, const struct analysis *analysis);
