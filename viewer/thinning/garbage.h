/* Frees the strings, modules, codes, functions and frames to which nothing refers any more. */
#pragma once

#include "viewer/model/profile.h"

/* Afterwards `pins` holds every entry that is left. */
void garbage_collect(struct profile *profile, struct pins *pins);
