/* What a feed's runs come to together: its header and its state. */
#pragma once

#include "viewer/input/feed.h"

/* Also writes the feed's notes anew. */
void summary_update(struct feed *feed);
