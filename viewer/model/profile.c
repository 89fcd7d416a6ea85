#include "viewer/model/profile.h"

/* Entries are told apart by a 64-bit hash of their bytes, so their structs have no padding. Any
 * two of a million entries collide with odds of one in forty million. */
#define INTERN(profile, table, entry)                                                      \
    ({                                                                                     \
        uint64_t key = hash_span(offsetof(struct profile, table),                          \
                                 (struct span){(const uint8_t *)&(entry), sizeof(entry)}); \
        uint32_t id = idmap_get(&(profile)->by_content, key);                              \
        if (!id) {                                                                         \
            id = (profile)->table.count;                                                   \
            array_push(&(profile)->table, entry);                                          \
            idmap_put(&(profile)->by_content, key, id);                                    \
        }                                                                                  \
        id;                                                                                \
    })

void profile_init(struct profile *profile)
{
    *profile = (struct profile){0};
    array_push(&profile->strings, (struct span){alloc_copy("", 0), 0});
    array_push(&profile->processes, (struct profile_process){0});
    array_push(&profile->threads, (struct profile_thread){0});
    array_push(&profile->modules, (struct profile_module){0});
    array_push(&profile->codes, (struct profile_code){0});
    array_push(&profile->functions, (struct profile_function){0});
    array_push(&profile->frames, (struct profile_frame){0});
    array_push(&profile->nodes, (struct profile_node){0});
    array_push(&profile->stacks, (struct profile_stack){0});
}

void profile_deinit(struct profile *profile)
{
    array_each (string, &profile->strings)
        free((void *)string->data);
    array_deinit(&profile->strings);
    array_deinit(&profile->processes);
    array_deinit(&profile->threads);
    array_deinit(&profile->modules);
    array_deinit(&profile->codes);
    array_deinit(&profile->functions);
    array_deinit(&profile->frames);
    array_deinit(&profile->nodes);
    array_deinit(&profile->stacks);
    idmap_deinit(&profile->by_content);
    idmap_deinit(&profile->node_ids);
    idmap_deinit(&profile->stack_ids);
}

uint32_t profile_add_string(struct profile *profile, struct span bytes)
{
    if (!bytes.size)
        return 0;
    uint64_t key = hash_span(offsetof(struct profile, strings), bytes);
    uint32_t id = idmap_get(&profile->by_content, key);
    if (!id) {
        id = profile->strings.count;
        array_push(&profile->strings,
                   (struct span){alloc_copy(bytes.data, bytes.size), bytes.size});
        idmap_put(&profile->by_content, key, id);
    }
    return id;
}

uint32_t profile_add_process(struct profile *profile, struct profile_process process)
{
    return INTERN(profile, processes, process);
}

uint32_t profile_add_thread(struct profile *profile, struct profile_thread thread)
{
    return INTERN(profile, threads, thread);
}

uint32_t profile_add_module(struct profile *profile, struct profile_module module)
{
    return INTERN(profile, modules, module);
}

uint32_t profile_add_code(struct profile *profile, struct profile_code code)
{
    return INTERN(profile, codes, code);
}

uint32_t profile_add_function(struct profile *profile, struct profile_function function)
{
    return INTERN(profile, functions, function);
}

uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame)
{
    return INTERN(profile, frames, frame);
}

uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t frame)
{
    uint32_t id = idmap_get(&profile->node_ids, key_of_pair(parent, frame));
    if (id)
        return id;
    uint32_t kind = profile->functions.items[profile->frames.items[frame].function].kind;
    uint32_t traits = profile->nodes.items[parent].traits |
                      (kind == RING_FRAME_TRUNCATED ? STACK_TRUNCATED : 0) |
                      (kind == RING_FRAME_GAP ? STACK_HAS_GAP : 0);
    id = profile->nodes.count;
    array_push(&profile->nodes, (struct profile_node){parent, frame, traits, 0});
    idmap_put(&profile->node_ids, key_of_pair(parent, frame), id);
    return id;
}

void profile_add_sample(struct profile *profile, uint32_t thread, uint32_t node, uint64_t weight)
{
    uint32_t id = idmap_get(&profile->stack_ids, key_of_pair(thread, node));
    if (!id) {
        id = profile->stacks.count;
        array_push(&profile->stacks, (struct profile_stack){thread, node, 0});
        idmap_put(&profile->stack_ids, key_of_pair(thread, node), id);
    }
    profile->stacks.items[id].weight += weight;
    profile->nodes.items[node].weight += weight;

    uint32_t traits = profile->nodes.items[node].traits;
    profile->totals.samples++;
    profile->totals.weight += weight;
    profile->totals.truncated += (traits & STACK_TRUNCATED) != 0;
    profile->totals.with_gap += (traits & STACK_HAS_GAP) != 0;
}
