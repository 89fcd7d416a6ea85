/* The profile's stacks as they are shown: merged over threads, by function or by line, and with
 * or without the folded frames. It grows with the profile, and its ids never change. It borrows
 * the profile and the names. */
#pragma once

#include "viewer/names/names.h"

#define CALL_ROOT 0

struct call {
    uint32_t parent, first_child, next_sibling;
    uint32_t function;
    uint32_t frame; /* one of those that it stands for */
    uint64_t self, total;
};

struct call_tree_options {
    bool all_frames;
    bool by_line; /* Python frames at different lines stay apart */
};

struct call_tree {
    const struct profile *profile;
    struct names *names;
    struct call_tree_options options;
    ARRAY(struct call) calls; /* a parent comes before its children */

    struct idmap call_ids;
    ARRAY(uint32_t) of_node;
    ARRAY(uint8_t) verdicts; /* by function: whether it is folded */
};

void call_tree_init(struct call_tree *tree, const struct profile *profile, struct names *names,
                    struct call_tree_options options);
void call_tree_deinit(struct call_tree *tree);

/* The call in which a sample that ends at this node of the profile ends. Never the root. */
uint32_t call_tree_place(struct call_tree *tree, uint32_t node);

/* Sets every call's time from these stacks. */
void call_tree_weigh(struct call_tree *tree, const struct profile_stack *stacks, size_t count);
