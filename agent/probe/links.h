/* Sets of links, each of which attaches a program to places in one file of one process.
 * Zero-initialise a set to start. */
#pragma once

#include "agent/probe/link_holder.h"

struct link {
    int number;        /* the holder's */
    uint16_t function; /* of one that is for a single function */
};

struct links {
    ARRAY(struct link) open;
};

/* Adds to the set. Fails with errno set; what was attached by then is in the set. */
bool links_open(struct links *links, struct link_holder *holder, enum site_kind kind, pid_t pid,
                int file, const struct probe_site *sites, size_t count);
void links_move(struct links *to, struct links *from);
/* Empties the set, and returns at once. */
void links_close(struct links *links, struct link_holder *holder);
