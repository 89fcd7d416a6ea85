/* Copies the stacks of another run ("theirs") into a profile ("ours"), so that one call tree can
 * weigh both. One of their functions becomes one of ours if it has the same name, wherever an edit
 * or a new build has moved it. Any other is added to our profile. A native frame of a different
 * build loses its address, which would mean another line here. Our own stacks and totals do not
 * change. */
#pragma once

#include "viewer/names/names.h"

/* Turns their nodes into those of `ours`. Their threads become zero. */
void import_stacks(struct stack_list *stacks, const struct profile *theirs,
                   struct names *their_names, struct profile *ours, struct names *our_names);
