/* Thinning renumbers a profile's processes, threads and nodes, and frees entries of its other
 * tables. Code that keeps ids from one read to the next must therefore register as an `id_user`, or
 * start afresh whenever `thinned.count` has changed. */
#pragma once

#include "common/alloc.h"

#include <stdbool.h>
#include <stdint.h>

/* Zero-initialise one to start. */
struct id_set {
    bool *items;
    size_t count, capacity;
};

static inline void id_set_add(struct id_set *set, uint32_t id)
{
    *(id < set->count ? &set->items[id] : array_reach(set, id)) = true;
}

static inline bool id_set_has(const struct id_set *set, uint32_t id)
{
    return id < set->count && set->items[id];
}

/* The entries that thinning must not aggregate or free. All that they refer to is kept too. */
struct pins {
    struct id_set strings, modules, codes, functions, frames, waits; /* these keep their ids */
    struct id_set processes, threads, nodes;
};

/* The new id for each old one. */
struct renumbering {
    uint32_t *processes, *threads, *nodes;
    const struct id_set *modules; /* those that are left */
};

struct id_user {
    void (*pin)(void *context, struct pins *pins);
    void (*renumber)(void *context, const struct renumbering *renumbering);
    void *context;
};
