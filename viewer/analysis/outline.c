#include "viewer/analysis/outline.h"

void outline_start(struct outline *outline, const struct call_tree *tree, bool is_inverted)
{
    outline->tree = tree;
    outline->is_inverted = is_inverted;
    outline->branches.count = outline->members.count = 0;
    for (uint32_t call = 0; call < (is_inverted ? tree->calls.count : 1); call++) {
        const struct weights *weights = &tree->calls.items[call].weights;
        if (!is_inverted || weights->self || weights->base_self)
            array_push(&outline->members, (struct outline_member){call, call});
    }
    array_push(&outline->branches, (struct branch){.members = outline->members.count,
                                                   .key = is_inverted,
                                                   .weights = *call_tree_all(tree)});
}

void outline_deinit(struct outline *outline)
{
    array_deinit(&outline->branches);
    array_deinit(&outline->members);
    array_deinit(&outline->spare);
    array_deinit(&outline->child_of_function);
}

static struct branch *add_child(struct outline *outline, uint32_t parent_id, uint32_t function)
{
    const struct branch *parent = outline_branch(outline, parent_id);
    struct branch child = {.parent = parent_id,
                           .function = function,
                           .depth = parent->depth + 1,
                           .key = hash_mix(parent->key + 1, function)};
    array_push(&outline->branches, child);
    return &outline->branches.items[outline->branches.count - 1];
}

static void add_callees(struct outline *outline, uint32_t id)
{
    const struct tree_call *calls = outline->tree->calls.items;
    uint32_t own = outline->members.items[outline_branch(outline, id)->first_member].call;
    for (uint32_t call = calls[own].first_child; call; call = calls[call].next_sibling) {
        if (weights_are_empty(&calls[call].weights))
            continue;
        struct branch *child = add_child(outline, id, calls[call].function);
        child->weights = calls[call].weights;
        child->first_member = outline->members.count;
        child->members = 1;
        array_push(&outline->members, (struct outline_member){call, CALL_ROOT});
    }
}

/* Shares the branch's members out among its children, in the room that they have. */
static void add_callers(struct outline *outline, uint32_t id)
{
    const struct tree_call *calls = outline->tree->calls.items;
    struct branch own = *outline_branch(outline, id);
    size_t first_child = outline->branches.count;
    outline->spare.count = 0;
    for (uint32_t i = 0; i < own.members; i++) {
        struct outline_member member = outline->members.items[own.first_member + i];
        if (member.next == CALL_ROOT)
            continue;
        array_push(&outline->spare, member);
        uint32_t *child = array_reach(&outline->child_of_function, calls[member.next].function);
        if (!*child) {
            *child = outline->branches.count;
            add_child(outline, id, calls[member.next].function);
        }
        struct branch *branch = &outline->branches.items[*child];
        struct weights weights = weights_of_self(&calls[member.call].weights);
        weights_add_total(&branch->weights, &weights);
        if (id == BRANCH_ROOT)
            weights_add_self(&branch->weights, &weights);
        branch->members++;
    }
    uint32_t room = own.first_member;
    for (size_t child = first_child; child < outline->branches.count; child++) {
        struct branch *branch = &outline->branches.items[child];
        branch->first_member = room;
        room += branch->members;
        branch->members = 0;
    }
    array_each (member, &outline->spare) {
        uint32_t child = outline->child_of_function.items[calls[member->next].function];
        struct branch *branch = &outline->branches.items[child];
        outline->members.items[branch->first_member + branch->members++] =
            (struct outline_member){member->call, calls[member->next].parent};
    }
    for (size_t child = first_child; child < outline->branches.count; child++)
        outline->child_of_function.items[outline->branches.items[child].function] = 0;
}

static int largest_first(const void *left, const void *right)
{
    const struct branch *a = left, *b = right;
    int order = COMPARE(b->weights.total, a->weights.total);
    order = order ? order : COMPARE(b->weights.base_total, a->weights.base_total);
    return order ? order : COMPARE(a->function, b->function);
}

struct branch outline_expand(struct outline *outline, uint32_t id)
{
    if (!outline_branch(outline, id)->is_expanded) {
        size_t first = outline->branches.count;
        (outline->is_inverted ? add_callers : add_callees)(outline, id);
        struct branch *branch = &outline->branches.items[id];
        branch->is_expanded = true;
        branch->first_child = first;
        branch->children = outline->branches.count - first;
        qsort(outline->branches.items + first, branch->children, sizeof(*branch), largest_first);
    }
    return *outline_branch(outline, id);
}

void outline_path_of(const struct outline *outline, uint32_t id, struct branch_path *path)
{
    path->count = 0;
    for (; id != BRANCH_ROOT; id = outline_branch(outline, id)->parent)
        *array_reach(path, outline_branch(outline, id)->depth - 1) =
            outline_branch(outline, id)->function;
}

/* The branch itself if it has no such child. */
static uint32_t step_to(struct outline *outline, uint32_t id, uint32_t function)
{
    struct branch branch = outline_expand(outline, id);
    for (uint32_t child = branch.first_child; child < branch.first_child + branch.children; child++)
        if (outline_branch(outline, child)->function == function)
            return child;
    return id;
}

uint32_t outline_follow(struct outline *outline, const struct branch_path *path)
{
    uint32_t id = BRANCH_ROOT;
    array_each (function, path)
        id = step_to(outline, id, *function);
    return id;
}

/* The call under this one, or itself, with the most time of its own. */
static uint32_t heaviest_under(const struct call_tree *tree, uint32_t top)
{
    uint32_t heaviest = top, end = call_tree_next(tree, top, false);
    for (uint32_t call = top; (call = call_tree_next(tree, call, true)) != end;)
        if (tree->calls.items[call].weights.self > tree->calls.items[heaviest].weights.self)
            heaviest = call;
    return heaviest;
}

uint32_t outline_locate(struct outline *outline, uint32_t call)
{
    const struct tree_call *calls = outline->tree->calls.items;
    uint32_t from = outline->is_inverted ? heaviest_under(outline->tree, call) : call;
    uint32_t end = outline->is_inverted ? calls[call].parent : CALL_ROOT;
    AUTO_ARRAY struct branch_path upwards = {0};
    for (; from != end; from = calls[from].parent)
        array_push(&upwards, calls[from].function);
    uint32_t id = BRANCH_ROOT;
    for (size_t i = 0; i < upwards.count; i++)
        id = step_to(outline, id, upwards.items[outline->is_inverted ? i : upwards.count - 1 - i]);
    return id;
}

bool outline_is_under(const struct outline *outline, uint32_t id, uint32_t ancestor)
{
    while (id != ancestor && id != BRANCH_ROOT)
        id = outline_branch(outline, id)->parent;
    return id == ancestor;
}
