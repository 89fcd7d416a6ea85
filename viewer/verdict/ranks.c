#include "viewer/verdict/ranks.h"

#define DIFFERS_FROM 0.10 /* of a rank's time */
#define LATE_FROM 0.20

/* The shares that functions have, outside waits for other ranks. */
struct shares {
    ARRAY(double) by_function;
};

static void add_shares(struct shares *shares, struct stack_reader *reader,
                       const struct trainer *trainer)
{
    array_each (stack, &trainer->stacks) {
        uint32_t function = names_function_of(reader->names, stack_place(reader, stack->node));
        if (!(stack_read(reader, stack->node).marks & WAITS_FOR_OTHERS.any_marks) &&
            stack->node != reader->profile->unknown_node)
            *array_reach(&shares->by_function, function) += share_of(stack->weight, trainer->total);
    }
}

static void find_difference(struct rank_row *row, const struct training *training,
                            const struct shares *all)
{
    struct shares own = {0};
    add_shares(&own, training->reader, row->trainer);
    double most = DIFFERS_FROM;
    for (uint32_t function = 0;
         function < own.by_function.count && function < all->by_function.count; function++) {
        double share = own.by_function.items[function];
        double others =
            (all->by_function.items[function] - share) / (double)(training->trainers.count - 1);
        if (share - others > most) {
            most = share - others;
            row->function = function;
            row->own_share = share;
            row->others_share = others > 0 ? others : 0;
        }
    }
    array_deinit(&own.by_function);
    if (!row->function)
        return;
    struct stack_list stacks = {0};
    stacks_select(
        training->reader, &row->trainer->stacks,
        (struct criteria){.function = row->function, .no_marks = WAITS_FOR_OTHERS.any_marks},
        &stacks);
    row->frame = stacks_hot_spot(training->reader, &stacks).frame;
    array_deinit(&stacks);
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static void find_late(struct rank_table *table)
{
    const struct rank_row *least = NULL;
    ARRAY(double) waits = {0};
    array_each (row, &table->rows) {
        if (!row->is_peer)
            continue;
        least = !least || row->waiting < least->waiting ? row : least;
        array_push(&waits, row->waiting);
    }
    array_sort(&waits, ascending);
    if (least && waits.count > 1) {
        table->others_waiting = waits.items[1 + (waits.count - 1) / 2];
        /* A rank that never synchronises waits for its GPU in launches, once the queue is full. */
        double lead = table->others_waiting - least->waiting - least->launching;
        table->late = lead >= LATE_FROM ? least : NULL;
    }
    array_deinit(&waits);
}

static double share_marked(const struct training *training, const struct trainer *trainer,
                           unsigned marks)
{
    return share_of(stacks_select(training->reader, &trainer->stacks,
                                  (struct criteria){.any_marks = marks}, NULL),
                    trainer->total);
}

/* Lightning's own launcher and torch.multiprocessing.spawn leave no rank in the environment. */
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
    struct shares all = {0};
    bool are_all_peers = has_nameless_ranks(training);
    array_each (trainer, &training->trainers) {
        array_push(&table.rows,
                   (struct rank_row){
                       .trainer = trainer,
                       .is_peer = are_all_peers || trainer->rank >= 0,
                       .waiting = share_marked(training, trainer, WAITS_FOR_OTHERS.any_marks),
                       .launching = share_marked(training, trainer, MARK_LAUNCH)});
        add_shares(&all, training->reader, trainer);
    }
    for (size_t i = 0; table.rows.count > 1 && i < table.rows.count; i++)
        find_difference(&table.rows.items[i], training, &all);
    array_deinit(&all.by_function);
    find_late(&table);
    return table;
}
