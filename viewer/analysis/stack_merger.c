#include "viewer/analysis/stack_merger.h"

static uint64_t key_of(const struct profile *profile, struct names *names, uint32_t id)
{
    const struct profile_stack *stack = &profile->stacks.items[id];
    const struct profile_node *node = &profile->nodes.items[stack->node];
    uint32_t function = names_function_of(names, node->frame);
    bool is_native = profile->functions.items[function].kind == RING_FRAME_NATIVE;
    uint64_t place = is_native ? key_of_pair(function, node->parent) : stack->node;
    return hash_mix(hash_mix(hash_mix(0, place), stack->thread), activity_key(stack->activity));
}

void stack_merger_update(struct stack_merger *merger, const struct profile *profile,
                         struct names *names)
{
    if (names_stamp_is_stale(names, merger->names_stamp))
        stack_merger_deinit(merger);
    uint64_t before = names_provisional(names);
    for (uint32_t id = merger->group_of.count; id < profile->stacks.count; id++) {
        uint32_t group = idmap_index(&merger->groups, key_of(profile, names, id));
        if (group == merger->first_stacks.count)
            array_push(&merger->first_stacks, id);
        array_push(&merger->group_of, group);
    }
    names_stamp(names, before, &merger->names_stamp);
}

void stack_merger_deinit(struct stack_merger *merger)
{
    array_deinit(&merger->group_of);
    array_deinit(&merger->first_stacks);
    idmap_deinit(&merger->groups);
    merger->names_stamp = 0;
}
