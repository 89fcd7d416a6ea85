/* Reads a recording into a feed, which then looks as if it had read the ring itself. */
#pragma once

#include "viewer/ring/feed.h"

/* Reads the header from the feed's descriptor. The feed owns the result, after a failure too. */
int playback_start(struct feed *feed, const char *label, struct error *error);
void playback_destroy(struct playback *playback);

void playback_poll(struct feed *feed);
/* Reads a pipe until its recording ends. */
void playback_drain(struct feed *feed);

bool playback_reads_pipe(const struct playback *playback);
/* NULL if there is nothing to warn of. It lasts until the next poll. */
const char *playback_note(const struct playback *playback);
