#include "viewer/verdict/rank_table.h"

#include "viewer/verdict/stack_order.h"

#define LATE_FROM 0.20
#define SAME_TIME_FROM 0.95 /* of each other's, for two ranks' totals to be comparable */

/* The shares that functions have, outside waits for other ranks. */
struct shares {
    ARRAY(double) by_function;
};

static void add_shares(struct shares *shares, struct stack_classifier *classifier,
                       const struct trainer *trainer)
{
    array_each (stack, &trainer->by_line) {
        uint32_t function =
            names_function_of(classifier->names, stack_location(classifier, stack->node));
        if (!(stack_classify(classifier, stack->node).marks & WAITS_FOR_OTHERS.any_marks) &&
            stack->node != classifier->profile->unknown_node)
            *array_reach(&shares->by_function, function) += share_of(stack->weight, trainer->total);
    }
}

/* `own` is all zeros, and is left so. */
static void find_difference(struct rank_row *row, const struct training *training,
                            struct shares *all, struct shares *own)
{
    struct stack_classifier *classifier = training->classifier;
    add_shares(own, classifier, row->trainer);
    double most = DIFFERS_FROM;
    array_each (stack, &row->trainer->by_line) {
        uint32_t function =
            names_function_of(classifier->names, stack_location(classifier, stack->node));
        double share = *array_reach(&own->by_function, function);
        double others = (*array_reach(&all->by_function, function) - share) /
                        (double)(training->trainers.count - 1);
        own->by_function.items[function] = 0;
        if (share - others > most) {
            most = share - others;
            row->function = function;
            row->own_share = share;
            row->others_share = others > 0 ? others : 0;
        }
    }
    if (!row->function)
        return;
    AUTO_ARRAY struct stack_list stacks = {0};
    struct criteria there = {.function = row->function, .no_marks = WAITS_FOR_OTHERS.any_marks};
    stacks_select(classifier, &row->trainer->by_line, there, &stacks);
    row->frame = stacks_hot_spot(training->classifier, &stacks).frame;
}

static int least_waiting_first(const void *left, const void *right)
{
    const struct rank_row *a = *(struct rank_row *const *)left,
                          *b = *(struct rank_row *const *)right;
    return a->waiting != b->waiting ? COMPARE(a->waiting, b->waiting) : COMPARE(a, b);
}

/* A rank that never synchronises waits for its GPU in launches, once the queue is full. Where two
 * were not seen over the same time, the lead must also hold for the time that they share. */
static bool is_waited_for(const struct training *training, const struct rank_row *row,
                          const struct rank_row *usual)
{
    if (usual->waiting - row->waiting - row->launching < LATE_FROM)
        return false;
    struct window own = row->trainer->seen, theirs = usual->trainer->seen,
                  both = window_overlap(own, theirs);
    if (share_of(window_length(both), max_u64(window_length(own), window_length(theirs))) >=
        SAME_TIME_FROM)
        return true;
    unsigned marks = WAITS_FOR_OTHERS.any_marks;
    return window_length(both) >= JUDGED_FROM &&
           stack_order_share_marked(training->classifier, usual->trainer->thread, both, marks) -
                   stack_order_share_marked(training->classifier, row->trainer->thread, both,
                                            marks | MARK_LAUNCH) >=
               LATE_FROM;
}

static void find_late(struct rank_table *table, const struct training *training)
{
    AUTO_ARRAY ARRAY(struct rank_row *) peers = {0};
    array_each (row, &table->rows)
        if (row->is_peer && !row->trainer->is_brief)
            array_push(&peers, row);
    array_sort(&peers, least_waiting_first);
    size_t middle = peers.count / 2, late = 0;
    for (size_t i = 0; i < middle && middle < peers.count; i++) {
        struct rank_row *row = peers.items[i];
        row->is_late = is_waited_for(training, row, peers.items[middle]);
        table->late = row->is_late && !late++ ? row : table->late;
    }
    if (late)
        table->others_waiting = peers.items[late + (peers.count - late) / 2]->waiting;
}

static double share_marked(const struct training *training, const struct trainer *trainer,
                           unsigned marks)
{
    return share_of(stacks_select(training->classifier, &trainer->by_line,
                                  (struct criteria){.any_marks = marks}, NULL),
                    trainer->total);
}

/* A launcher of the user's own may leave no rank in the environment. */
static bool has_nameless_ranks(const struct training *training)
{
    size_t ranked = 0;
    bool communicates = false;
    array_each (trainer, &training->trainers) {
        ranked += trainer->rank >= 0;
        communicates |= trainer->by_phase[PHASE_COMMUNICATION] > 0;
    }
    return ranked < 2 && communicates;
}

struct rank_table ranks_compare(const struct training *training)
{
    struct rank_table table = {0};
    AUTO_ARRAY struct shares all = {0}, own = {0};
    bool are_all_peers = has_nameless_ranks(training);
    array_each (trainer, &training->trainers) {
        uint32_t role = profile_process_of(training->classifier->profile, trainer->thread)->role;
        struct rank_row row = {
            trainer, .is_peer = are_all_peers || trainer->rank >= 0 || role == RING_ROLE_RANK,
            .waiting = share_marked(training, trainer, WAITS_FOR_OTHERS.any_marks),
            .launching = share_marked(training, trainer, MARK_LAUNCH)};
        array_push(&table.rows, row);
        add_shares(&all, training->classifier, trainer);
    }
    for (size_t i = 0; table.rows.count > 1 && i < table.rows.count; i++)
        find_difference(&table.rows.items[i], training, &all, &own);
    find_late(&table, training);
    return table;
}
