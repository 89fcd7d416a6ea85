/* What is amiss with a feed's sources, in words. The feed owns the notes. */
#pragma once

#include "viewer/input/feed.h"

/* In place of the earlier ones, once the feed's header and state are up to date. */
void notes_write(struct feed *feed);

/* The worst note, and how many more there are; or NULL. The caller frees it. */
char *notes_warning(const struct feed *feed);
