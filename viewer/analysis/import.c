#include "viewer/analysis/import.h"

#include "common/text.h"

struct side {
    const struct profile *profile;
    struct names *names;
};

struct importer {
    struct side theirs, ours;
    struct profile *into;
    struct idmap by_name;                     /* one of our functions */
    ARRAY(uint32_t) same_name;                /* by our function: the next with that name */
    ARRAY(uint32_t) functions, frames, nodes; /* ours, by theirs */
    ARRAY(uint32_t) pending;
};

/* Zero for a function without a name. */
static uint64_t name_key(const struct side *side, uint32_t id)
{
    const char *symbol = names_symbol(side->names, id);
    uint32_t kind = side->profile->functions.items[id].kind;
    const char *file =
        kind == RING_FRAME_PYTHON ? text_basename(profile_path_of(side->profile, id)) : "";
    return symbol ? hash_span(hash_span(kind, span_of_string(symbol)), span_of_string(file)) : 0;
}

/* Indexes by name the functions of our own stacks, and none that an earlier import has added. */
static void index_ours(struct importer *importer)
{
    const struct profile *profile = importer->into;
    AUTO_FREE bool *is_reached = alloc_zeroed(profile->nodes.count * sizeof(*is_reached));
    array_each (stack, &profile->stacks)
        is_reached[stack->node] = true;
    array_each (thread, &profile->threads)
        is_reached[thread->status.node] = true;
    AUTO_ARRAY ARRAY(bool) is_indexed = {0};
    for (size_t node = profile->nodes.count - 1; node; node--) {
        if (!is_reached[node])
            continue;
        is_reached[profile->nodes.items[node].parent] = true;
        uint32_t id = names_function_of(importer->ours.names, profile->nodes.items[node].frame);
        uint64_t key = *array_reach(&is_indexed, id) ? 0 : name_key(&importer->ours, id);
        is_indexed.items[id] = true;
        if (key) {
            *array_reach(&importer->same_name, id) = idmap_get(&importer->by_name, key);
            idmap_put(&importer->by_name, key, id);
        }
    }
}

static size_t common_ending(const char *a, const char *b)
{
    size_t length_a = strlen(a), length_b = strlen(b), common = 0;
    while (common < length_a && common < length_b &&
           a[length_a - common - 1] == b[length_b - common - 1])
        common++;
    return common;
}

/* If several have its name, it takes the one whose path is most alike, and then the nearest. */
static uint32_t find_by_name(struct importer *importer, uint32_t their_id)
{
    uint64_t start = importer->theirs.profile->functions.items[their_id].start, nearest = 0;
    uint32_t best = 0;
    size_t most_alike = 0;
    for (uint32_t id = idmap_get(&importer->by_name, name_key(&importer->theirs, their_id)); id;
         id = *array_reach(&importer->same_name, id)) {
        uint64_t own = importer->into->functions.items[id].start;
        uint64_t distance = max_u64(own, start) - min_u64(own, start);
        size_t alike = common_ending(profile_path_of(importer->theirs.profile, their_id),
                                     profile_path_of(importer->into, id));
        if (!best || alike > most_alike || (alike == most_alike && distance < nearest)) {
            best = id;
            most_alike = alike;
            nearest = distance;
        }
    }
    return best;
}

static uint32_t copy_string(struct importer *importer, uint32_t string)
{
    return profile_add_string(importer->into, importer->theirs.profile->strings.items[string]);
}

static uint32_t copy_module(struct importer *importer, uint32_t their_id)
{
    struct profile_module module = importer->theirs.profile->modules.items[their_id];
    uint64_t flags = module.flags;
    size_t count = importer->into->modules.index.ids.count;
    module.path = copy_string(importer, module.path);
    module.build_id = copy_string(importer, module.build_id);
    module.flags = 0; /* where the module is ours too, ours are the ones that hold */
    uint32_t id = profile_add_module(importer->into, module);
    if (importer->into->modules.index.ids.count > count)
        importer->into->modules.items[id].flags = flags;
    return id;
}

static uint32_t copy_function(struct importer *importer, uint32_t their_id)
{
    struct profile_function function = importer->theirs.profile->functions.items[their_id];
    function.place = function.kind == RING_FRAME_NATIVE ? copy_module(importer, function.place)
                                                        : copy_string(importer, function.place);
    function.name = copy_string(importer, function.name);
    return profile_add_function(importer->into, function);
}

static bool is_same_code(const struct importer *importer, uint32_t their_id, uint32_t our_id)
{
    const struct profile *theirs = importer->theirs.profile, *ours = importer->into;
    const struct profile_function *a = &theirs->functions.items[their_id];
    const struct profile_function *b = &ours->functions.items[our_id];
    struct span id_a = theirs->strings.items[theirs->modules.items[a->place].build_id];
    struct span id_b = ours->strings.items[ours->modules.items[b->place].build_id];
    return a->start == b->start && id_a.size && hash_span(0, id_a) == hash_span(0, id_b);
}

static uint32_t import_frame(struct importer *importer, uint32_t their_id)
{
    const struct profile *theirs = importer->theirs.profile;
    struct profile_frame frame = theirs->frames.items[their_id];
    uint32_t function = names_function_of(importer->theirs.names, their_id);
    if (!*array_reach(&importer->functions, function)) {
        uint32_t found = find_by_name(importer, function);
        importer->functions.items[function] = found ? found : copy_function(importer, function);
    }
    frame.offset +=
        theirs->functions.items[frame.function].start - theirs->functions.items[function].start;
    frame.function = importer->functions.items[function];
    const struct profile_function *own = &importer->into->functions.items[frame.function];
    if (frame.code) {
        struct profile_code code = theirs->codes.items[frame.code];
        code.lines = copy_string(importer, code.lines);
        frame.code = profile_add_code(importer->into, code);
    } else if (own->kind == RING_FRAME_NATIVE && !own->is_region &&
               !is_same_code(importer, function, frame.function)) {
        frame.offset = FRAME_NOWHERE;
    }
    return profile_add_frame(importer->into, frame);
}

static uint32_t import_node(struct importer *importer, uint32_t id)
{
    const struct profile_node *nodes = importer->theirs.profile->nodes.items;
    for (; id && !*array_reach(&importer->nodes, id); id = nodes[id].parent)
        array_push(&importer->pending, id);
    uint32_t node = id ? importer->nodes.items[id] : 0;
    while (importer->pending.count) {
        id = importer->pending.items[--importer->pending.count];
        uint32_t *frame = array_reach(&importer->frames, nodes[id].frame);
        *frame = *frame ? *frame : import_frame(importer, nodes[id].frame);
        node = importer->nodes.items[id] = profile_add_node(importer->into, node, *frame);
    }
    return node;
}

void import_stacks(struct stack_list *stacks, const struct profile *theirs,
                   struct names *their_names, struct profile *ours, struct names *our_names)
{
    struct importer importer = {{theirs, their_names}, {ours, our_names}, .into = ours};
    index_ours(&importer);
    array_each (stack, stacks) {
        stack->node = import_node(&importer, stack->node);
        stack->thread = stack->activity.system_call = stack->activity.wait = 0;
    }
    idmap_deinit(&importer.by_name);
    array_deinit(&importer.same_name);
    array_deinit(&importer.functions);
    array_deinit(&importer.frames);
    array_deinit(&importer.nodes);
    array_deinit(&importer.pending);
}
