/* `profview --stream`: a recording on stdout that grows with its source. */
#pragma once

#include "common/error.h"

/* Returns when the source has ended, or a signal has asked us to. `source` is as for feed_open.
 * The warning, which the caller frees, is NULL unless samples or names were missed. */
int stream_recording(const char *source, char **warning, struct error *error);
