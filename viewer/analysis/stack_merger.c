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
    if (merger->provisional_in && merger->provisional_in != names_generation(names) + 1)
        stack_merger_deinit(merger);
    uint64_t provisional = names_provisional(names);
    for (uint32_t id = merger->group_of.count; id < profile->stacks.count; id++) {
        uint64_t key = key_of(profile, names, id);
        uint32_t place = idmap_get(&merger->groups, key);
        if (!place) {
            array_push(&merger->leaders, id);
            idmap_put(&merger->groups, key, place = merger->leaders.count);
        }
        array_push(&merger->group_of, place - 1);
    }
    if (!merger->provisional_in && provisional != names_provisional(names))
        merger->provisional_in = names_generation(names) + 1;
}

void stack_merger_deinit(struct stack_merger *merger)
{
    array_deinit(&merger->group_of);
    array_deinit(&merger->leaders);
    idmap_deinit(&merger->groups);
    merger->provisional_in = 0;
}
