/* What the targets for rings and recordings do with a source that has opened: all that profview
 * can, and one thing of it for each input. */
#pragma once

#include "tests/fuzz/fuzz.h"
#include "viewer/input/feed.h"

/* Polls the feed, and shows it as `wishes` say. `may_differ` from what a second reading of its
 * file would give. Returns whether it has runs, none of them damaged. */
bool show_feed(struct feed *feed, struct span wishes, bool may_differ);

/* How many ways there are to show one, and the part that wishes for one of them. */
size_t show_way_count(void);
void part_add_wishes(struct buffer *input, size_t way);
