/* `profview --stream`: a recording that grows with its sources. */
#pragma once

#include "common/destination.h"
#include "viewer/input/feed.h"

/* Returns when the feed, which must not have been polled, has ended, or a signal has asked us to.
 * A recording takes the destination's name as soon as it has a header. If the destination is for an
 * export, the recording stays nameless, and `spool` is set to a descriptor of it, after a failure
 * too. The caller closes that, and frees the warning, which is NULL unless something was missed. */
int stream_recording(struct feed *feed, struct destination *destination, int *spool, char **warning,
                     struct error *error);
