/* Keeps a profile within its bound by folding what is both old and light. No time is lost, and
 * what comes afterwards has room for its own name. See docs/time.md. */
#pragma once

#include "viewer/model/profile.h"

/* To be called between records. Between chunks is the better time, since less is pinned. */
void thinning_keep_bound(struct profile *profile, bool is_between_chunks);
