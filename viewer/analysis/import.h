/* Brings stacks of another run into a profile, so that one call tree can weigh both. A function is
 * taken for one of the profile's own if it has the same name, wherever an edit or a new build has
 * moved it. */
#pragma once

#include "viewer/names/names.h"

/* Turns their nodes into those of `ours`. Their threads become zero. */
void import_stacks(struct stack_list *stacks, const struct profile *theirs,
                   struct names *their_names, struct profile *ours, struct names *our_names);
