/* Keeps a profile within its bound by folding what is both old and light. No time is lost, and
 * what comes afterwards has room for its own name. See docs/time.md. */
#pragma once

#include "viewer/names/names.h"

/* To be called between records. Between chunks is the better time, since less is pinned. `names`
 * are the profile's, if it has any yet; `user` speaks for all else that keeps its ids. */
void thinning_keep_bound(struct profile *profile, struct names *names, struct id_user user,
                         bool is_between_chunks);
