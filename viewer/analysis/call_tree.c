#include "viewer/analysis/call_tree.h"

#include "viewer/analysis/plumbing.h"

enum verdict {
    UNDECIDED,
    SHOWN,
    FOLDED
};

void call_tree_init(struct call_tree *tree, const struct profile *profile, struct names *names,
                    struct call_tree_options options)
{
    *tree = (struct call_tree){.profile = profile, .names = names, .options = options};
    array_push(&tree->calls, (struct call){0});
    array_push(&tree->of_node, CALL_ROOT);
}

void call_tree_deinit(struct call_tree *tree)
{
    array_deinit(&tree->calls);
    idmap_deinit(&tree->call_ids);
    array_deinit(&tree->of_node);
    array_deinit(&tree->verdicts);
}

static uint32_t child_for(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
    uint32_t function = names_function_of(tree->names, frame);
    bool by_frame = tree->options.by_line && tree->profile->frames.items[frame].code;
    uint64_t key = key_of_pair(parent, by_frame ? 2 * frame + 1 : 2 * function);
    uint32_t id = idmap_get(&tree->call_ids, key);
    if (!id) {
        id = tree->calls.count;
        struct call call = {.parent = parent,
                            .function = function,
                            .frame = frame,
                            .next_sibling = tree->calls.items[parent].first_child};
        array_push(&tree->calls, call);
        tree->calls.items[parent].first_child = id;
        idmap_put(&tree->call_ids, key, id);
    }
    return id;
}

static bool is_folded(struct call_tree *tree, const struct profile_node *node, uint32_t caller)
{
    if (tree->options.all_frames)
        return false;
    uint32_t function = names_function_of(tree->names, node->frame);
    if (caller == CALL_ROOT && function_starts_thread(tree->profile, function, !node->parent))
        return true;
    uint8_t *verdict = array_reach(&tree->verdicts, function);
    if (*verdict == UNDECIDED)
        *verdict = function_is_plumbing(tree->profile, tree->names, function) ? FOLDED : SHOWN;
    return *verdict == FOLDED;
}

uint32_t call_tree_place(struct call_tree *tree, uint32_t node_id)
{
    while (tree->of_node.count <= node_id) {
        const struct profile_node *node = &tree->profile->nodes.items[tree->of_node.count];
        uint32_t caller = tree->of_node.items[node->parent];
        uint32_t call =
            is_folded(tree, node, caller) ? caller : child_for(tree, caller, node->frame);
        array_push(&tree->of_node, call);
    }
    /* A stack of nothing but folded frames shows its innermost. */
    uint32_t call = tree->of_node.items[node_id];
    return call != CALL_ROOT
               ? call
               : child_for(tree, CALL_ROOT, tree->profile->nodes.items[node_id].frame);
}

void call_tree_weigh(struct call_tree *tree, const struct profile_stack *stacks, size_t count)
{
    array_each (call, &tree->calls)
        call->self = call->total = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t call = call_tree_place(tree, stacks[i].node);
        tree->calls.items[call].self += stacks[i].weight;
    }
    for (size_t id = tree->calls.count - 1; id != CALL_ROOT; id--) {
        struct call *call = &tree->calls.items[id];
        call->total += call->self;
        tree->calls.items[call->parent].total += call->total;
    }
}
