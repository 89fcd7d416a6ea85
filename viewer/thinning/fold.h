/* Makes a profile's processes, threads, nodes, stacks and calls anew. What does not stay goes into
 * a marked entry, with all its time. */
#pragma once

#include "viewer/names/names.h"
#include "viewer/thinning/survey.h"

/* By thread, the kind of thread that it would be folded into. The caller frees them. */
enum thread_kind *fold_sort_threads(struct profile *profile, struct names *names);

/* A node that does not stay loses its native address; or with `cuts_stacks`, its function too.
 * The caller frees the result's tables. */
struct renumbering fold_profile(struct profile *profile, const struct survey *survey,
                                const enum thread_kind *kinds, bool cuts_stacks);
