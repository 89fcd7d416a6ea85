#include "viewer/model/profile.h"

/* Entries are told apart by a 64-bit hash of the bytes that identify them, which have no padding.
 * Any two of a million entries collide with odds of one in forty million. */
#define INTERN(profile, table, identity, entry)                                                  \
    ({                                                                                           \
        uint64_t key = hash_span(offsetof(struct profile, table),                                \
                                 (struct span){(const uint8_t *)&(identity), sizeof(identity)}); \
        uint32_t found = idmap_get(&(profile)->by_content, key);                                 \
        if (!found) {                                                                            \
            found = (profile)->table.count;                                                      \
            array_push(&(profile)->table, entry);                                                \
            idmap_put(&(profile)->by_content, key, found);                                       \
        }                                                                                        \
        found;                                                                                   \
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
    uint32_t unknown = profile_add_function(profile, (struct profile_function){0});
    profile->unknown_node = profile_add_node(
        profile, 0, profile_add_frame(profile, (struct profile_frame){.function = unknown}));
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
    calls_deinit(&profile->calls);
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
    const uint32_t identity[] = {process.pid, process.serial};
    uint32_t id = INTERN(profile, processes, identity, process);
    profile->processes.items[id] = process;
    return id;
}

uint32_t profile_add_thread(struct profile *profile, struct profile_thread thread)
{
    const uint32_t identity[] = {thread.process, thread.tid};
    uint32_t id = INTERN(profile, threads, identity, thread);
    profile->threads.items[id].name = thread.name;
    profile->threads.items[id].python_name = thread.python_name;
    return id;
}

uint32_t profile_add_module(struct profile *profile, struct profile_module module)
{
    struct profile_module identity = module;
    identity.flags = 0; /* its file may be deleted along the way */
    uint32_t id = INTERN(profile, modules, identity, module);
    profile->modules.items[id].flags |= module.flags;
    return id;
}

uint32_t profile_add_code(struct profile *profile, struct profile_code code)
{
    return INTERN(profile, codes, code, code);
}

uint32_t profile_add_function(struct profile *profile, struct profile_function function)
{
    /* Once a file is gone the ring brings its names, and they hold for earlier samples too. */
    struct profile_function identity = function;
    if (function.kind == RING_FRAME_NATIVE && profile->modules.items[function.place].file_size)
        identity.name = 0;
    uint32_t id = INTERN(profile, functions, identity, function);
    if (function.name)
        profile->functions.items[id].name = function.name;
    return id;
}

uint32_t profile_add_frame(struct profile *profile, struct profile_frame frame)
{
    return INTERN(profile, frames, frame, frame);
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
    array_push(&profile->nodes, (struct profile_node){parent, frame, traits});
    idmap_put(&profile->node_ids, key_of_pair(parent, frame), id);
    return id;
}

static void add_weight(struct profile *profile, struct profile_stack stack)
{
    struct activity activity = stack.activity;
    uint64_t key =
        hash_mix(hash_mix(0, key_of_pair(stack.thread, stack.node)),
                 key_of_pair(activity.system_call, activity.flags << 8 | activity.state));
    uint32_t id = idmap_get(&profile->stack_ids, key);
    if (id) {
        profile->stacks.items[id].weight += stack.weight;
    } else {
        idmap_put(&profile->stack_ids, key, profile->stacks.count);
        array_push(&profile->stacks, stack);
    }
}

void profile_add_sample(struct profile *profile, struct profile_stack sample)
{
    add_weight(profile, sample);
    struct profile_thread *thread = &profile->threads.items[sample.thread];
    thread->sampled += sample.weight;
    thread->last_node = sample.node;
    thread->last_flags = sample.activity.flags;

    uint32_t traits = profile->nodes.items[sample.node].traits;
    profile->totals.samples++;
    profile->totals.weight += sample.weight;
    profile->totals.truncated += (traits & STACK_TRUNCATED) != 0;
    profile->totals.with_gap += (traits & STACK_HAS_GAP) != 0;
}

void profile_add_time(struct profile *profile, struct profile_stack time)
{
    time.node = time.node ? time.node : profile->unknown_node;
    if (time.activity.state == RING_THREAD_RUNNING)
        profile->threads.items[time.thread].running += time.weight;
    else if (time.activity.state < RING_THREAD_GONE)
        add_weight(profile, time);
}

void profile_set_status(struct profile *profile, uint32_t thread, struct thread_status status)
{
    struct thread_status old = profile->threads.items[thread].status;
    if (old.is_open && status.time > old.time)
        profile_add_time(profile, (struct profile_stack){thread, old.node, old.activity,
                                                         status.time - old.time});
    profile->threads.items[thread].status = status;
}
