/* Corrects the time that probes measured for calls, in two ways. A busy function is probed only in
 * short windows, of which some count its calls and others time them, so the measured time is scaled
 * up to the counted calls. And such an estimate can exceed the time that has passed, so a thread's
 * time in the driver, or in any one other function, is scaled down to `covered`. Counts never
 * change. */
#pragma once

#include "viewer/model/profile.h"

void calls_fit(struct calls *calls, const struct profile *profile, struct window covered);
