/* From what the user has named to sources, none of them opened yet. */
#pragma once

#include "viewer/input/feed.h"

/* `name` is as for feed_open. Returns whether it is a folder, for which nothing is added. */
int locate_source(const char *name, struct source_list *sources, struct error *error);
/* Adds the rings and recordings that have come since the last time, in the order of their names. */
int locate_in_folder(struct folder *folder, struct source_list *sources, struct error *error);
