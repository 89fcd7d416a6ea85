/* Reads a recording into runs, which then look as if their rings had been read. It borrows the
 * source, and reads whichever descriptor that has at the time. */
#pragma once

#include "viewer/input/source.h"

struct playback *playback_create(struct source *source);
void playback_destroy(struct playback *playback);

/* Returns one once it has read the header, zero if that may yet come, and -1 if it never will. All
 * but the first set the error, in which the file is called `name`. */
int playback_start(struct playback *playback, const char *name, struct error *error);
/* Of its one run; NULL for a recording of a merge. */
const struct ring_header *playback_header(const struct playback *playback);
/* Adds that run. Those of a merge are added as they come. */
void playback_enrol(struct playback *playback, struct run_table *table);

/* Returns whether no more can come. */
bool playback_poll(struct playback *playback, struct run_table *table);
