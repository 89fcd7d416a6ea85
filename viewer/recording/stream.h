/* `profview --stream`: a recording on stdout that grows with its sources. */
#pragma once

#include "common/error.h"

#include <stddef.h>

/* Returns when the sources have ended, or a signal has asked us to. The names are a feed's.
 * The warning, which the caller frees, is NULL unless samples or names were missed. */
int stream_recording(const char *const *names, size_t count, char **warning, struct error *error);
