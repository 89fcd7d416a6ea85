#include "viewer/verdict/hang.h"

#include "viewer/analysis/waits.h"
#include "viewer/verdict/rank_locations.h"
#include "viewer/verdict/stuck_threads.h"

#define LOCATIONS_NAMED_MAX 2 /* besides that of the most */

struct hang_search {
    struct stuck_check check;
    ARRAY(struct thread_progress) trainers;
    ARRAY(struct thread_progress) outsiders; /* the ranks that wait for no other */
    struct rank_locations stuck;   /* of those that wait for others, or else of all that stopped */
    struct rank_locations outside; /* of the outsiders that have stopped */
    bool has_outsider;             /* even if it moves */
};

/* Also adds its stack to the evidence. */
static struct stuck_thread name_thread(const struct detector_input *input, struct finding *finding,
                                       uint32_t thread, const struct thread_summary *where)
{
    struct wait_target wait = wait_target_now(input->analysis, where);
    if (!where->node)
        return (struct stuck_thread){.activity = where->activity, .wait = wait};
    array_push(&finding->evidence,
               (struct profile_stack){thread, where->node, where->activity, where->age + 1});
    return (struct stuck_thread){where->activity, stack_location(input->classifier, where->node),
                                 stack_classify(input->classifier, where->node).call_frame, wait};
}

/* Whether a thread that the job may be waiting for is getting on with something. */
static bool has_busy_thread(const struct detector_input *input, unsigned marks, uint64_t length)
{
    const struct snapshot *snapshot = &input->analysis->snapshot;
    array_each (thread, &snapshot->threads)
        if (thread->is_known && thread->activity.state != RING_THREAD_GONE &&
            thread->age < length / 2 &&
            (!marks || (stack_classify(input->classifier, thread->node).marks & marks)) &&
            !thread->is_parked && !(thread->activity.flags & RING_WAITS_FOR_GIL) &&
            !thread_silence(input->analysis, thread - snapshot->threads.items))
            return true;
    return false;
}

static bool detect_in_plain_program(const struct detector_input *input, struct finding *finding,
                                    struct stuck_check *check)
{
    const struct analysis *analysis = input->analysis;
    uint32_t stuck = 0;
    finding->length = UINT64_MAX; /* the shortest: a longer wait can only find more threads busy */
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++) {
        uint64_t length =
            analysis_matches(analysis, thread) ? time_stuck_on_lock(check, thread) : 0;
        if (length && length < finding->length) {
            finding->length = length;
            stuck = thread;
        }
    }
    if (!stuck || has_busy_thread(input, 0, finding->length))
        return false;
    const struct thread_summary *where = &analysis->snapshot.threads.items[stuck];
    struct named_ranks group = {.thread = name_thread(input, finding, stuck, where)};
    array_push(&finding->groups, group);
    finding->cause = CAUSE_NO_THREAD_MOVES;
    finding->frame = group.thread.frame;
    finding->is_older = where->is_older;
    return true;
}

/* The one that is stuck at a line of the user's own, not merely waiting to be asked for more. */
static struct stuck_thread name_worker(const struct detector_input *input, struct finding *finding,
                                       const struct rank_location *starved)
{
    const struct analysis *analysis = input->analysis;
    bool lacks_data = stack_classify(input->classifier, starved->where.node).phase == PHASE_DATA;
    for (uint32_t thread = 1; lacks_data && thread < analysis->snapshot.threads.count; thread++) {
        const struct thread_summary *where = &analysis->snapshot.threads.items[thread];
        struct stack_class class = stack_classify(input->classifier, where->node);
        if ((class.marks & MARK_LOADER) && class.user_frame &&
            where->activity.state != RING_THREAD_GONE &&
            thread_may_serve(&analysis->feed->profile, thread, starved->ranks.items[0]))
            return name_thread(input, finding, thread, where);
    }
    return (struct stuck_thread){0};
}

/* Returns the line that is most to blame. */
static uint32_t name_ranks(const struct detector_input *input, struct finding *finding,
                           const struct rank_location *location)
{
    struct named_ranks group = {.thread.activity = location->where.activity,
                                .is_mixed = location->is_mixed,
                                .is_silent = location->is_silent};
    array_append(&group.ranks, &location->ranks);
    if (location->where.activity.state != RING_THREAD_GONE) {
        group.thread = name_thread(input, finding, location->thread, &location->where);
        group.worker = name_worker(input, finding, location);
    }
    array_push(&finding->groups, group);
    return group.worker.frame ? group.worker.frame : group.thread.frame;
}

static int longest_stuck_first(const void *left, const void *right)
{
    const struct rank_location *a = left, *b = right;
    return a->where.age != b->where.age ? COMPARE(b->where.age, a->where.age)
                                        : COMPARE(a->thread, b->thread);
}

static int largest_last(const void *left, const void *right)
{
    const struct rank_location *a = left, *b = right;
    return a->ranks.count != b->ranks.count ? COMPARE(a->ranks.count, b->ranks.count)
                                            : COMPARE(b->thread, a->thread);
}

static void name_culprits(const struct detector_input *input, struct finding *finding,
                          const struct rank_location *locations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        array_append(&finding->processes, &locations[i].ranks);
        if (i == 0)
            finding->frame = name_ranks(input, finding, &locations[i]);
        else if (i < LOCATIONS_NAMED_MAX)
            name_ranks(input, finding, &locations[i]);
        else
            array_append(&finding->unnamed, &locations[i].ranks);
    }
}

/* Whether what it waits for is at work. A GPU that spins in a collective also looks busy. */
static bool may_be_served(const struct detector_input *input, const struct rank_location *stuck)
{
    struct stack_class class = stack_classify(input->classifier, stuck->where.node);
    if (class.marks & WAITS_FOR_OTHERS.any_marks)
        return !(class.marks & MARK_COLLECTIVE) && input->gpu_busy >= GPU_BUSY_FROM;
    unsigned marks = class.phase != PHASE_DATA ? MARK_TRAINS : class.is_guess ? 0 : MARK_LOADER;
    return has_busy_thread(input, marks, stuck->where.age);
}

/* By trainer, whether an elastic launcher has started its rank anew. The caller frees them. */
static bool *find_replaced(const struct analysis *analysis, const struct training *training)
{
    const struct trainer *trainers = training->trainers.items;
    bool *is_replaced = alloc_zeroed(training->trainers.count * sizeof(*is_replaced));
    for (size_t first = 0, end = 0; first < training->trainers.count; first = end) {
        struct window latest = {0};
        for (; end < training->trainers.count && trainers[end].rank == trainers[first].rank; end++)
            latest = trainers[end].seen.to > latest.to ? trainers[end].seen : latest;
        for (size_t i = first; i < end; i++) {
            bool has_ended = analysis->snapshot.threads.items[trainers[i].thread].activity.state ==
                             RING_THREAD_GONE;
            is_replaced[i] = trainers[i].rank >= 0 && trainers[i].seen.to < latest.to &&
                             (has_ended || trainers[i].seen.to <= latest.from);
        }
    }
    return is_replaced;
}

/* If any ranks wait for others, they become the stuck ones. Once a rank has surely stopped, a wait
 * for it need be only half as long. Returns the time by which all were waiting, or zero. */
static uint64_t find_waiters(struct hang_search *search, struct analysis *analysis)
{
    uint64_t least = UINT64_MAX, since = 0;
    array_each (location, &search->stuck.all)
        least = min_u64(least, location->where.age / 2);
    struct rank_locations waiting = {0};
    array_each (progress, &search->trainers) {
        bool is_asleep = progress->where->activity.state == RING_THREAD_SLEEPING;
        uint64_t length = progress->length                             ? progress->length
                          : is_asleep && progress->where->age >= least ? progress->where->age
                                                                       : 0;
        if (!progress->waits_for_others || !length || thread_silence(analysis, progress->thread))
            continue;
        rank_locations_add(&waiting, analysis, progress->thread, length);
        since = max_u64(since, 1 + sub_sat(thread_covered(analysis, progress->thread).to, length));
    }
    if (waiting.all.count) {
        rank_locations_deinit(&search->stuck);
        search->stuck = waiting;
    }
    return since;
}

static void find_stuck_ranks(struct hang_search *search, const struct detector_input *input)
{
    struct analysis *analysis = input->analysis;
    AUTO_FREE bool *is_replaced = find_replaced(analysis, input->training);
    array_each (row, &input->ranks->rows) {
        if (is_replaced[row - input->ranks->rows.items])
            continue;
        struct thread_progress progress = trainer_progress(&search->check, row->trainer);
        array_push(&search->trainers, progress);
        if (progress.waits_for_others)
            continue;
        if (row->is_peer)
            array_push(&search->outsiders, progress);
        if (progress.length && !thread_silence(analysis, progress.thread))
            rank_locations_add(&search->stuck, analysis, progress.thread, progress.length);
    }
    uint64_t since = find_waiters(search, analysis);
    if (!since)
        return;
    array_each (outsider, &search->outsiders) {
        search->has_outsider |= !thread_silence(analysis, outsider->thread);
        if (outsider_holds_up(&search->check, outsider, since))
            rank_locations_add(&search->outside, analysis, outsider->thread, outsider->length);
    }
}

/* When the first of the silent ranks' agents stopped of its own accord; zero unless all did so. */
static uint64_t orderly_end(const struct profile *profile, const struct process_set *silent)
{
    uint64_t end = silent->count ? UINT64_MAX : 0;
    array_each (process, silent) {
        const struct profile_run *run =
            &profile->runs.items[profile->processes.items[*process].run];
        end = min_u64(end, run->has_expired ? run->known.to : 0);
    }
    return end;
}

/* For when no rank is seen outside the wait. Silent ranks may then be what the others wait for. */
static enum finding_cause cause_without_outsider(const struct detector_input *input,
                                                 struct finding *finding, unsigned marks)
{
    const struct absent_ranks *absent = &finding->absent;
    uint64_t end = orderly_end(input->classifier->profile, &absent->silent);
    finding->recorded_until = sub_sat(end, input->analysis->health.origin);
    if (end)
        return CAUSE_AGENTS_EXPIRED;
    if (!(marks & WAITS_FOR_OTHERS.any_marks) || (!absent->silent.count && !absent->missing.count))
        return marks & MARK_COLLECTIVE ? CAUSE_STUCK_IN_COLLECTIVE : CAUSE_STUCK;
    if (absent->silent.count) {
        finding->processes.count = finding->frame = 0;
        array_append(&finding->processes, &absent->silent);
    }
    return CAUSE_RANKS_ABSENT;
}

static bool detect_in_training(const struct detector_input *input, struct finding *finding,
                               struct hang_search *search)
{
    if (!search->stuck.all.count || (search->has_outsider && !search->outside.all.count))
        return false;
    array_sort(&search->stuck.all, largest_last);
    array_sort(&search->outside.all, longest_stuck_first);
    size_t elsewhere = search->stuck.all.count - 1;
    const struct rank_location *most = &search->stuck.all.items[elsewhere];
    if (!search->outside.all.count && most->where.age < SURELY_STUCK_FROM &&
        may_be_served(input, most))
        return false;

    finding->length = most->where.age;
    finding->is_older = most->where.is_older;
    finding->absent = absent_ranks_of(input->analysis);
    finding->frame = name_ranks(input, finding, most);
    if (search->outside.all.count) {
        name_culprits(input, finding, search->outside.all.items, search->outside.all.count);
        bool has_ended = search->outside.all.items[0].where.activity.state == RING_THREAD_GONE;
        finding->cause = has_ended ? CAUSE_RANK_ENDED : CAUSE_RANK_OUTSIDE;
        return true;
    }
    name_culprits(input, finding, search->stuck.all.items, elsewhere);
    if (!elsewhere && most->ranks.count == 1)
        array_append(&finding->processes, &most->ranks);
    else if (search->stuck.all.items[0].ranks.count == most->ranks.count)
        finding->processes.count = 0; /* of two halves, neither is the odd one */
    unsigned marks = stack_classify(input->classifier, most->where.node).marks;
    finding->cause = cause_without_outsider(input, finding, marks);
    return true;
}

bool detect_hang(const struct detector_input *input, struct finding *finding)
{
    struct hang_search search = {.check.analysis = input->analysis};
    find_stuck_ranks(&search, input);
    finding->stands_alone = input->training->trainers.count
                                ? detect_in_training(input, finding, &search)
                                : detect_in_plain_program(input, finding, &search.check);
    free(search.check.last_returns);
    array_deinit(&search.trainers);
    array_deinit(&search.outsiders);
    rank_locations_deinit(&search.stuck);
    rank_locations_deinit(&search.outside);
    return finding->stands_alone;
}
