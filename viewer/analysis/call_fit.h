/* Makes the times of a window's calls fit what else is known of them. */
#pragma once

#include "viewer/model/profile.h"

/* Some windows count calls and others time them: the latter are scaled to the former. And no
 * thread spends longer in the driver, or in one other function, than the time that has passed. */
void calls_fit(struct calls *calls, const struct profile *profile, struct window covered);
