/* The results of the agent's watches of page faults: how much of what a process touched in some
 * time was still in memory later, and at which stacks. Zero-initialise a log to start. */
#pragma once

#include "viewer/model/id_user.h"
#include "viewer/model/window.h"

#define KEPT_PAGES_MAX 65536

/* The entries of one watch have the same thread and time. The first has no node, and no bytes of
 * its own. */
struct kept_pages {
    uint32_t thread, node;
    uint32_t flags; /* enum ring_pages_flag */
    struct window touched;
    uint64_t time;        /* when they were still there */
    uint64_t total;       /* the bytes of the whole watch, with or without a stack */
    uint64_t page_weight; /* how many bytes a sampled page stands for */
    uint64_t in_blocks, in_copies;
};

struct kept_pages_log {
    ARRAY(struct kept_pages) entries;
    uint64_t dropped; /* the oldest, at the bound */
};

void kept_pages_add(struct kept_pages_log *log, struct kept_pages entry);
void kept_pages_renumber(struct kept_pages_log *log, const struct renumbering *new);
