#include "viewer/analysis/grep.h"

enum {
    UNDECIDED,
    MATCHES,
    DIFFERS
};

void grep_forget(struct grep *grep)
{
    array_deinit(&grep->of_frame);
    array_deinit(&grep->of_node);
    array_deinit(&grep->pending);
    grep->is_provisional = false;
}

void grep_deinit(struct grep *grep)
{
    grep_forget(grep);
    pattern_deinit(&grep->pattern);
}

static bool frame_matches(struct grep *grep, struct names *names, uint32_t frame)
{
    uint8_t *verdict = array_reach(&grep->of_frame, frame);
    if (*verdict == UNDECIDED)
        *verdict = pattern_matches(&grep->pattern, names_frame(names, frame)) ||
                           pattern_matches(&grep->pattern,
                                           names_function(names, names_function_of(names, frame)))
                       ? MATCHES
                       : DIFFERS;
    return *verdict == MATCHES;
}

bool grep_matches(struct grep *grep, struct call_tree *tree, uint32_t innermost)
{
    const struct profile *profile = tree->profile;
    uint64_t provisional = names_provisional(tree->names);
    uint32_t node = innermost;
    for (; node && !*array_reach(&grep->of_node, node); node = profile->nodes.items[node].parent)
        array_push(&grep->pending, node);
    bool matches = node && grep->of_node.items[node] == MATCHES;
    while (grep->pending.count) {
        node = grep->pending.items[--grep->pending.count];
        matches = matches || (call_tree_shows(tree, node) &&
                              frame_matches(grep, tree->names, profile->nodes.items[node].frame));
        grep->of_node.items[node] = matches ? MATCHES : DIFFERS;
    }
    grep->is_provisional |= provisional != names_provisional(tree->names);
    return matches;
}
