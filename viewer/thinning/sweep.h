/* Frees the strings, modules, codes, functions and frames to which nothing refers any more. */
#pragma once

#include "viewer/model/profile.h"

/* The pins grow to all that is left. */
void sweep_profile(struct profile *profile, struct pins *pins);
