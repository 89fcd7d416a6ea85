/* The places to probe in one file of one process. A *site* is an instruction that gets a uprobe. An
 * *entry* is the first of a probed function. A *return site* follows a call of a timed one. A *cost
 * site* comes just after an entry, and lets a window measure what its own traps cost: see
 * bpf/probes/trap_clock.h. */
#pragma once

#include "agent/code/module.h"
#include "agent/probe/links.h"

struct probe_sites {
    ARRAY(struct probe_site) all;
};

struct return_site {
    uint64_t address, offset; /* in the process, and in the file */
    uint16_t function;
    bool is_given_up;
    struct links steady;
};

struct target_file {
    struct module *module;
    int fd;
    struct probe_sites entries, cost_sites;
    struct links steady;
    ARRAY(struct return_site) returns;
};

/* These two move the links that they give up to `closing`. */
void target_file_deinit(struct target_file *file, struct links *closing);
void target_file_drop_returns(struct target_file *file, struct links *closing);

/* Leaves out offset zero, and an entry that it has by another of the function's names. */
void target_file_add_entry(struct target_file *file, uint64_t offset, size_t function);
/* Adds the cost sites of all its entries, and has each entry name its first. */
void target_file_add_cost_sites(struct target_file *file, bool has_shadow_stack);
/* Of the functions that are `chosen`; NULL chooses all. The caller deinits the array. */
struct probe_sites target_file_sites(const struct target_file *file, enum site_kind kind,
                                     const bool *chosen);
