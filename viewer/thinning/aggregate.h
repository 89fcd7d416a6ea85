/* Rebuilds a profile's processes, threads, nodes, stacks and calls. The time of each entry that
 * does not stay goes into a shared one, such as [other] or [12 earlier threads]. */
#pragma once

#include "viewer/names/names.h"
#include "viewer/thinning/usage.h"

/* By thread, the kind of thread that it would be aggregated into. The caller frees them. */
enum thread_kind *aggregate_thread_kinds(struct profile *profile, struct names *names);

/* A node that does not stay loses its native address; or with `cuts_stacks`, its function too.
 * The caller frees the result's tables. */
struct renumbering aggregate_profile(struct profile *profile, const struct profile_usage *usage,
                                     const enum thread_kind *kinds, bool cuts_stacks);
