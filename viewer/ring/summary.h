/* What a feed's runs come to together: its header and state, and the notes on what is amiss. */
#pragma once

#include "viewer/ring/feed.h"

void summary_update(struct feed *feed);
void summary_forget_notes(struct feed *feed);

/* The worst note, and how many more there are; or NULL. The caller frees it. */
char *summary_warning(const struct feed *feed);
