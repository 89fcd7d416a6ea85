/* Opens the sources that the user has named as one feed. No record is read until it is polled. */
#pragma once

#include "viewer/input/feed.h"

/* A name is a ring's, a PID, the path of a file, a pipe or a folder, or "-" for stdin. NULL is the
 * newest ring. It waits for the first bytes of a pipe that is alone. */
struct feed *feed_open(const char *name, struct error *error);
struct feed *feed_open_all(const char *const *names, size_t count, struct error *error);
/* The same files from their start, as a feed of its own. */
struct feed *feed_reopen(const struct feed *feed, struct error *error);
