/* Paths through code that has no unwind information. A function keeps its frame in the same
 * shape on every way to an instruction, so any one path tells the truth, whether or not the thread
 * takes it. A path is kept as the list of its effects. The module owns its paths. */
#pragma once

#include "agent/arch/arch.h"
#include "agent/code/module.h"

struct path_step {
    struct effect effect;
    uint32_t next;
};

/* Valid until the next call for the same module. */
struct path {
    const struct path_step *steps;
    uint32_t first; /* follow `next` from here up to PATH_END */
};

#define PATH_END 1

/* From `address` through the function's return. */
bool path_to_return(struct module *module, uint64_t address, bool after_call, struct path *path);
/* From `entry` up to, but not including, the instruction at `address`. */
bool path_between(struct module *module, uint64_t entry, uint64_t address, struct path *path);
