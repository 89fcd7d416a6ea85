/* From what the user has named to sources, none of them opened yet. */
#pragma once

#include "viewer/input/source.h"

/* Owns its sources. */
struct source_list {
    struct source **items;
    size_t count, capacity;
};

struct folder {
    char *path;
    struct idmap settled;    /* the names that are sources already, or never will be */
    size_t superseded_count; /* numbered recordings that are left out for a later one */
    char *first_superseded;  /* the name of one; safe to show */
};

/* `name` is as for feed_open. Returns whether it is a folder, for which nothing is added. */
int locate_source(const char *name, struct source_list *sources, struct error *error);
/* Adds the rings and recordings that have come since the last time, in the order of their names. */
int locate_in_folder(struct folder *folder, struct source_list *sources, struct error *error);
