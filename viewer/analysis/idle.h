/* Tells a helper that has nothing to do from a thread that is stuck. */
#pragma once

#include "viewer/names/names.h"

bool stack_is_idle(const struct profile *profile, struct names *names,
                   const struct profile_stack *stack);
