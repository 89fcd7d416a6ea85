/* Which module lies at each executable address of a process. It holds a reference to each. */
#pragma once

#include "agent/code/module.h"

struct mapping {
    uint64_t start, end;
    uint64_t bias; /* an address here, less this, is the address in the module */
    struct module *module;
    bool was_missing; /* from /proc, at the last look */
};

struct address_space {
    pid_t pid;      /* a thread through which memory can be read */
    uint64_t round; /* advance it when code without a file should be checked for changes */
    ARRAY(struct mapping) mappings; /* sorted, and never overlapping */
    size_t last_found;
    uint64_t layout;   /* equal only in spaces that have the same files at the same addresses */
    uint32_t removals; /* after one, pointers to its modules may be dead */
    struct perf_map perf_map;
};

void address_space_clear(struct address_space *space);
/* For fork; the child's is still empty. Neither may move in memory afterwards. */
void address_space_inherit(struct address_space *child, const struct address_space *parent);

/* Replaces whatever was in that range. The result lasts until the next change. */
const struct mapping *address_space_map(struct address_space *space, struct module_set *modules,
                                        struct mapper *mapper, const struct code_mapping *mapping);

/* Drops the mappings that the range overlaps. Returns whether there was one. */
bool address_space_unmap(struct address_space *space, const struct code_mapping *range);
/* Nothing tells us of code that is unmapped, so this drops the mappings that /proc has lacked at
 * two calls in a row. Returns how many /proc has now. Call these two only between samples. */
size_t address_space_prune(struct address_space *space);

/* NULL where there is no code. */
const struct mapping *address_space_find(struct address_space *space, uint64_t address);
