/* A call tree as the tree and flame views show it: from the root, or inverted, from the innermost
 * frames. Branches are made only as they are looked at, and last until the outline is started
 * again. Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/call_tree.h"

#define BRANCH_ROOT 0

struct branch {
    uint32_t parent, function;
    uint32_t first_child, children; /* once expanded; they follow each other, largest first */
    uint32_t first_member, members;
    int depth;
    bool is_expanded;
    uint64_t key; /* of its path, and so the same in the next outline */
    struct weights weights;
};

/* A call that a branch stands for, and in an inverted outline the caller that comes next. */
struct outline_member {
    uint32_t call, next;
};

struct outline {
    const struct call_tree *tree;
    bool is_inverted;
    ARRAY(struct branch) branches; /* they move as others are made */
    ARRAY(struct outline_member) members, spare;
    ARRAY(uint32_t) child_of_function;
};

/* Functions, from the root's child on. It names a branch across outlines. */
struct branch_path {
    uint32_t *items;
    size_t count, capacity;
};

void outline_start(struct outline *outline, const struct call_tree *tree, bool is_inverted);
void outline_deinit(struct outline *outline);
#define AUTO_OUTLINE __attribute__((cleanup(outline_deinit)))

/* Makes its children, and returns a copy of it. */
struct branch outline_expand(struct outline *outline, uint32_t branch);

void outline_path_of(const struct outline *outline, uint32_t branch, struct branch_path *path);
/* The branch that comes closest: steps that lead nowhere, as hidden frames do, are skipped. */
uint32_t outline_follow(struct outline *outline, const struct branch_path *path);
/* The largest branch in which that call of the tree shows. */
uint32_t outline_locate(struct outline *outline, uint32_t call);
bool outline_is_under(const struct outline *outline, uint32_t branch, uint32_t ancestor);

static inline const struct branch *outline_branch(const struct outline *outline, uint32_t branch)
{
    return &outline->branches.items[branch];
}
