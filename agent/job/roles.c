#include "agent/job/roles.h"

#define ANCESTORS_MAX 64

/* One process, while roles are worked out. */
struct role_node {
    struct process *process;
    struct role_node *parent; /* NULL if that has ended, or is not profiled */
    struct role_node *owner;  /* the rank that it is, or works for; or NULL */
    enum ring_role role;
    unsigned ranks_sharing;              /* the number that it was the first to have */
    unsigned top_ranks_sharing;          /* those of them that do not have it from another rank */
    bool has_first_rank, has_other_rank; /* among its children */
    bool is_decided, keeps_labels;
    bool shares_group_number; /* with a rank of another job */
};

static const struct rank *variables_of(const struct role_node *node)
{
    return &node->process->rank;
}

static bool has_shown(const struct role_node *node, unsigned marks)
{
    return node->process->role_notes.marks & marks;
}

static bool is_python(const struct role_node *node)
{
    return node->process->described.python_version;
}

static bool has_parent_s_variables(const struct role_node *node)
{
    return node->parent && variables_of(node)->digest == variables_of(node->parent)->digest;
}

static bool has_parent_s_number(const struct role_node *node)
{
    const struct rank *own = variables_of(node),
                      *above = node->parent ? variables_of(node->parent) : NULL;
    return above && own->authority == above->authority && own->global == above->global &&
           own->has_run_id == above->has_run_id;
}

static struct role_node *first_with_number(struct role_node *node)
{
    for (int i = 0; i < ANCESTORS_MAX && has_parent_s_number(node); i++)
        node = node->parent;
    return node;
}

/* For it alone, whereas a pod's is for all that runs there. */
static bool was_given_number(struct role_node *node)
{
    return variables_of(node)->authority &&
           (variables_of(node)->has_run_id || first_with_number(node)->parent);
}

/* Whether it has its number from a process that has shown one of `marks`. */
static bool inherits_from(const struct role_node *node, unsigned marks)
{
    for (int i = 0; i < ANCESTORS_MAX && node->parent && has_parent_s_number(node);
         i++, node = node->parent)
        if (has_shown(node->parent, marks))
            return true;
    return false;
}

/* A rank's child may join a process group too, to write checkpoints or to evaluate. The rank may
 * not have been seen to train yet, if it has been waiting for that child. */
static bool may_serve_rank(const struct role_node *node)
{
    if (node->keeps_labels)
        return node->process->described.role == RING_ROLE_HELPER;
    return inherits_from(node, CODE_TRAINS | CODE_COMMUNICATES | CODE_RUNS_RANK) ||
           (node->parent && has_parent_s_variables(node) && is_python(node->parent) &&
            was_given_number(node->parent) && !has_shown(node->parent, CODE_LAUNCHES) &&
            !node->parent->process->role_notes.starts_ranks);
}

static bool trains(const struct role_node *node)
{
    return !has_shown(node, CODE_LOADS_DATA) &&
           (has_shown(node, CODE_TRAINS) ||
            (has_shown(node, CODE_COMMUNICATES) && !may_serve_rank(node)));
}

/* By torch.multiprocessing.spawn or the like. What such a rank forks has its frames too. */
static bool is_spawned(const struct role_node *node)
{
    const struct role_node *above = node->parent;
    for (int i = 0; above && i < ANCESTORS_MAX; i++, above = above->parent)
        if (has_shown(above, CODE_RUNS_RANK))
            return false;
    return has_shown(node, CODE_RUNS_RANK) && !has_shown(node, CODE_LOADS_DATA) &&
           (has_shown(node, CODE_TRAINS) || !inherits_from(node, CODE_TRAINS | CODE_COMMUNICATES));
}

/* Lightning's first rank starts the others, and then trains like them. */
static bool is_started_by_rank(const struct role_node *node)
{
    return has_parent_s_number(node) && is_python(node->parent) &&
           variables_of(node)->local_by_peer > 0 &&
           variables_of(node->parent)->local_by_peer <= 0 &&
           !has_shown(node->parent, CODE_RUNS_RANK);
}

/* It, and the shells and wrappers that have handed their variables down to it. */
static void mark_launchers(struct role_node *node)
{
    for (int i = 0; node && i < ANCESTORS_MAX && !trains(node); i++) {
        node->process->role_notes.starts_ranks = true;
        node = variables_of(node)->digest && has_parent_s_variables(node) ? node->parent : NULL;
    }
}

static void learn_from_child(struct role_node *child)
{
    struct role_node *parent = child->parent;
    const struct rank *own = variables_of(child), *above = variables_of(parent);
    if (is_started_by_rank(child)) {
        child->process->role_notes.shares_number = parent->process->role_notes.shares_number = true;
    } else if (has_parent_s_variables(child)) {
        if (is_spawned(child) ||
            (own->authority && (trains(child) || has_shown(child, CODE_LAUNCHES))))
            mark_launchers(parent);
    } else if (own->authority) {
        parent->has_first_rank |=
            !own->local || (own->local < 0 && own->authority > above->authority);
        parent->has_other_rank |=
            own->global != above->global || own->has_run_id > above->has_run_id;
        if (parent->has_first_rank && parent->has_other_rank && !has_shown(parent, CODE_RUNS_RANK))
            mark_launchers(parent);
    }
}

/* Of a process below the rank `owner`. Under a shell, the rank is the Python that it starts. */
static enum ring_role role_below(const struct role_node *node, const struct role_node *owner)
{
    int32_t own = variables_of(node)->global, theirs = variables_of(owner)->global;
    if (!has_shown(owner, CODE_RUNS_RANK) && own >= 0 && theirs >= 0 &&
        (own != theirs || (is_python(node) && !is_python(owner))))
        return RING_ROLE_RANK;
    return owner->role == RING_ROLE_RANK ? RING_ROLE_HELPER : RING_ROLE_NONE;
}

static enum ring_role role_of(struct role_node *node)
{
    const struct role_notes *notes = &node->process->role_notes;
    const struct role_node *parent = node->parent;
    bool has_number = variables_of(node)->authority;
    if (has_shown(node, CODE_LOADS_DATA))
        return RING_ROLE_WORKER;
    if (is_spawned(node))
        return RING_ROLE_RANK;
    if (!trains(node) && !has_shown(node, CODE_RUNS_RANK) &&
        (has_shown(node, CODE_LAUNCHES) || notes->starts_ranks))
        return RING_ROLE_LAUNCHER;
    if (notes->shares_number || (trains(node) && has_number))
        return RING_ROLE_RANK;
    if (node->keeps_labels)
        return node->process->described.role;
    if (parent && parent->owner)
        return role_below(node, parent->owner);
    /* What else a launcher starts has the launcher's variables. */
    return has_number && !has_parent_s_variables(node) ? RING_ROLE_RANK : RING_ROLE_NONE;
}

/* A group of one says nothing of a job, and a forked child has only a copy of its parent's. */
static bool is_in_group(const struct role_node *node)
{
    const struct process_group *own = &node->process->group,
                               *above = node->parent ? &node->parent->process->group : NULL;
    return own->rank.count > 1 &&
           !(above && above->rank.count && above->rank.global == own->rank.global);
}

static void decide(struct role_node *node, int depth)
{
    if (node->is_decided)
        return;
    node->is_decided = true;
    if (node->parent && depth < ANCESTORS_MAX)
        decide(node->parent, depth + 1);
    node->role = role_of(node);
    if (node->role == RING_ROLE_NONE && is_in_group(node))
        node->role = RING_ROLE_RANK;
    bool is_owner = node->role == RING_ROLE_RANK || (node->role == RING_ROLE_NONE && trains(node));
    node->owner = is_owner                                           ? node
                  : node->parent && node->role != RING_ROLE_LAUNCHER ? node->parent->owner
                                                                     : NULL;
}

/* Not a shell that waits for it, or a monitor beside it. */
static bool is_sure_rank(const struct role_node *node)
{
    return node->role == RING_ROLE_RANK && variables_of(node)->authority &&
           (trains(node) ||
            (is_python(node) && has_parent_s_number(node) && !has_parent_s_variables(node)));
}

static bool is_top_rank(const struct role_node *node)
{
    return !inherits_from(node, CODE_TRAINS | CODE_COMMUNICATES);
}

/* The rank that a launcher has given a number keeps it, whatever its children do. */
static bool has_number_of_several(struct role_node *node)
{
    const struct role_node *first = first_with_number(node);
    return (is_top_rank(node) && was_given_number(node) ? first->top_ranks_sharing
                                                        : first->ranks_sharing) > 1;
}

static struct rank number_by_variables(const struct role_node *node)
{
    const struct rank *own = variables_of(node);
    bool is_impossible = own->local_by_peer > own->global;
    return node->process->role_notes.shares_number || has_shown(node, CODE_RUNS_RANK) ||
                   is_impossible
               ? RANK_NONE
               : *own;
}

static struct rank number_of(const struct role_node *node)
{
    struct rank given = number_by_variables(node), joined = node->process->group.rank;
    if (!is_in_group(node) || (given.global == joined.global && given.local >= 0))
        return given;
    return node->shares_group_number ? RANK_NONE : joined;
}

/* Returns whether they have changed. */
static bool set_labels(const struct role_node *node)
{
    struct stack_process *described = &node->process->described;
    struct rank rank = node->owner ? number_of(node->owner) : RANK_NONE;
    if (node->role == RING_ROLE_WORKER && !node->parent)
        rank = number_of(node);
    if (node->keeps_labels && node->role != RING_ROLE_RANK && node->role != RING_ROLE_LAUNCHER)
        return false;
    if (described->role == node->role && described->rank == rank.global &&
        described->local_rank == rank.local && described->rank_count == rank.count)
        return false;
    process_set_role(node->process, node->role, rank);
    return true;
}

/* In the order of the job's processes; one that has ended stays blank. The caller frees them. */
static struct role_node *list_nodes(struct process *const *processes, size_t count,
                                    const struct idmap *by_pid)
{
    struct role_node *nodes = alloc_zeroed(count * sizeof(*nodes));
    for (size_t i = 0; i < count; i++) {
        struct process *process = processes[i];
        uint32_t parent = idmap_get(by_pid, process->described.parent);
        if (process->ended_in_round)
            continue;
        nodes[i].process = process;
        if (parent && !processes[parent - 1]->ended_in_round)
            nodes[i].parent = &nodes[parent - 1];
        /* An orphan stays what it was, though nothing now shows that its variables are inherited.
         */
        nodes[i].keeps_labels = !nodes[i].parent && process->role_notes.had_parent;
        process->role_notes.had_parent |= nodes[i].parent != NULL;
    }
    return nodes;
}

#define each_node(node, nodes, count)                                               \
    for (struct role_node * (node) = (nodes); (node) < (nodes) + (count); (node)++) \
        if ((node)->process)

/* Several jobs may be profiled at once, as a Ray cluster's trials are, and each has a rank 0. */
static void find_shared_group_numbers(struct role_node *nodes, size_t count)
{
    AUTO_IDMAP struct idmap holders = {0};
    each_node (node, nodes, count) {
        if (node->role != RING_ROLE_RANK || (!is_in_group(node) && !is_sure_rank(node)))
            continue;
        int32_t number = number_of(node).global;
        uint32_t other = idmap_get(&holders, number + 1u);
        if (number >= 0 && other)
            node->shares_group_number = nodes[other - 1].shares_group_number = true;
        idmap_put(&holders, number + 1u, node - nodes + 1);
    }
}

bool roles_assign(struct process *const *processes, size_t count, const struct idmap *by_pid)
{
    bool is_needed = false, has_changed = false;
    for (size_t i = 0; i < count; i++) {
        is_needed |= processes[i]->needs_role;
        processes[i]->needs_role = false;
    }
    if (!is_needed)
        return false;
    AUTO_FREE struct role_node *nodes = list_nodes(processes, count, by_pid);
    each_node (node, nodes, count)
        if (node->parent)
            learn_from_child(node);
    each_node (node, nodes, count) {
        decide(node, 0);
        first_with_number(node)->ranks_sharing += is_sure_rank(node);
        first_with_number(node)->top_ranks_sharing += is_sure_rank(node) && is_top_rank(node);
    }
    each_node (node, nodes, count)
        if (node->role == RING_ROLE_RANK && has_number_of_several(node))
            node->process->role_notes.shares_number = true;
    find_shared_group_numbers(nodes, count);
    each_node (node, nodes, count)
        has_changed |= set_labels(node);
    return has_changed;
}
