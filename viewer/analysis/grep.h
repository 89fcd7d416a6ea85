/* Which stacks show a frame whose name matches a pattern. Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/call_tree.h"
#include "viewer/analysis/pattern.h"

struct grep {
    struct pattern pattern;
    ARRAY(uint8_t) of_frame, of_node; /* enum cached_bool; a node matches if any caller does */
    ARRAY(uint32_t) pending;
    bool is_provisional; /* some answers were made from provisional names */
};

void grep_deinit(struct grep *grep);
/* After a change of the pattern, of the tree or of the names. */
void grep_forget(struct grep *grep);

bool grep_matches(struct grep *grep, struct call_tree *tree, uint32_t node);
