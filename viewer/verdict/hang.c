/* The finding that the job has stopped: who has not moved, and which ranks they wait for. */
#include "viewer/analysis/counters.h"
#include "viewer/analysis/thread_table.h"
#include "viewer/verdict/findings.h"
#include "viewer/verdict/places.h"
#include "viewer/verdict/standstill.h"

#define PLACES_NAMED_MAX 2 /* besides that of the most */

struct scene {
    struct stopwatch watch;
    ARRAY(struct standstill) trainers, outsiders; /* the latter: ranks that wait for no other */
    struct places stuck;   /* those that wait for others, if any do; else all that have stopped */
    struct places outside; /* those that they wait for */
    bool has_outsider;     /* even if it moves */
};

static void add_evidence(struct finding *finding, uint32_t thread,
                         const struct thread_summary *where)
{
    if (where->node)
        array_push(&finding->evidence,
                   (struct profile_stack){thread, where->node, where->activity, where->age + 1});
}

/* Returns the line that it names. */
static uint32_t add_place_and_state(struct finding *finding, const struct inquiry *inquiry,
                                    const struct place *place)
{
    struct names *names = inquiry->analysis->names;
    const struct thread_summary *where = &place->where;
    uint32_t call = stack_classify(inquiry->classifier, where->node).call_frame;
    uint32_t frame = where->node ? stack_place(inquiry->classifier, where->node) : 0;
    bool has_state = call || !place->is_mixed || !frame;
    if (call)
        buffer_printf(&finding->text, "in %s", names_frame(names, call));
    else if (has_state)
        thread_add_state(inquiry->analysis,
                         &(struct thread_summary){.is_known = true, .activity = where->activity},
                         &finding->text);
    if (frame && frame != call)
        buffer_printf(&finding->text, "%sat %s", has_state ? ", " : "", names_frame(names, frame));
    buffer_add_string(&finding->text, ".");
    add_evidence(finding, place->thread, where);
    return frame;
}

static void add_length(struct finding *finding, const struct thread_summary *where, uint64_t length)
{
    buffer_printf(&finding->text,
                  where->is_older ? " not moved since before attach (%s)" : " not moved for %s",
                  text_duration(length).text);
}

/* Whether a thread that the job may be waiting for is getting on with something. */
static bool has_busy_thread(const struct inquiry *inquiry, unsigned marks, uint64_t length)
{
    const struct snapshot *snapshot = &inquiry->analysis->snapshot;
    array_each (thread, &snapshot->threads)
        if (thread->is_known && thread->activity.state != RING_THREAD_GONE &&
            thread->age < length / 2 &&
            (!marks || (stack_classify(inquiry->classifier, thread->node).marks & marks)) &&
            !thread->is_parked && !(thread->activity.flags & RING_WAITS_FOR_GIL) &&
            !thread_silence(inquiry->analysis, thread - snapshot->threads.items))
            return true;
    return false;
}

static bool find_in_plain_program(const struct inquiry *inquiry, struct stopwatch *watch,
                                  struct finding *finding)
{
    const struct analysis *analysis = inquiry->analysis;
    struct place stuck = {0};
    uint64_t shortest = UINT64_MAX; /* a longer wait can only find more threads busy */
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++) {
        uint64_t length =
            analysis_matches(analysis, thread) ? standstill_on_lock(watch, thread) : 0;
        if (length && length < shortest) {
            shortest = length;
            stuck =
                (struct place){.thread = thread, .where = analysis->snapshot.threads.items[thread]};
        }
    }
    if (!stuck.thread || has_busy_thread(inquiry, 0, shortest))
        return false;
    buffer_add_string(&finding->text, "No thread is doing anything. The main thread has");
    add_length(finding, &stuck.where, shortest);
    buffer_add_string(&finding->text, ": it is ");
    finding->frame = add_place_and_state(finding, inquiry, &stuck);
    buffer_add_string(&finding->advice,
                      "the stacks view, to see what it waits for. An idle program looks the same.");
    return true;
}

/* The one that is stuck at a line of the user's own, and not merely waiting to be asked for more.
 * Returns that line, or zero. */
static uint32_t describe_feeder(struct finding *finding, const struct inquiry *inquiry,
                                const struct place *starved)
{
    const struct analysis *analysis = inquiry->analysis;
    if (stack_classify(inquiry->classifier, starved->where.node).phase != PHASE_DATA)
        return 0;
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++) {
        const struct thread_summary *where = &analysis->snapshot.threads.items[thread];
        struct stack_class reading = stack_classify(inquiry->classifier, where->node);
        if (!(reading.marks & MARK_FEEDS) || !reading.own_frame ||
            where->activity.state == RING_THREAD_GONE ||
            !thread_may_serve(&analysis->feed->profile, thread, starved->ranks.items[0]))
            continue;
        buffer_add_string(&finding->text, starved->ranks.count > 1 ? " The first" : " It");
        buffer_add_string(&finding->text, " waits for a worker, which is ");
        return add_place_and_state(finding, inquiry,
                                   &(struct place){.thread = thread, .where = *where});
    }
    return 0;
}

/* ": it is sleeping, at f (a.py:1)." Returns the line that is most to blame. */
static uint32_t describe_place(struct finding *finding, const struct inquiry *inquiry,
                               const struct place *place)
{
    buffer_add_string(&finding->text,
                      place->is_silent
                          ? finding_word(inquiry, &place->ranks, ": it was ", ": they were ")
                          : finding_word(inquiry, &place->ranks, ": it is ", ": they are "));
    uint32_t frame = add_place_and_state(finding, inquiry, place);
    uint32_t in_feeder = describe_feeder(finding, inquiry, place);
    return in_feeder ? in_feeder : frame;
}

static uint32_t describe_culprit(struct finding *finding, const struct inquiry *inquiry,
                                 const struct place *place, bool is_outside)
{
    const struct process_set *ranks = &place->ranks;
    buffer_add_string(&finding->text, " ");
    finding_name(finding, inquiry, ranks, "It");
    if (place->where.activity.state == RING_THREAD_GONE) {
        buffer_printf(&finding->text, " %s ended without joining the collective.",
                      finding_word(inquiry, ranks, "has", "have"));
        return 0;
    }
    buffer_printf(&finding->text, " %s %s",
                  place->is_silent ? finding_word(inquiry, ranks, "was last seen", "were last seen")
                                   : finding_word(inquiry, ranks, "is", "are"),
                  is_outside ? "outside the collective" : "stuck elsewhere");
    return describe_place(finding, inquiry, place);
}

static int longest_stuck_first(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->where.age != b->where.age ? COMPARE(b->where.age, a->where.age)
                                        : COMPARE(a->thread, b->thread);
}

static int largest_last(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    return a->ranks.count != b->ranks.count ? COMPARE(a->ranks.count, b->ranks.count)
                                            : COMPARE(b->thread, a->thread);
}

static void describe_culprits(struct finding *finding, const struct inquiry *inquiry,
                              const struct place *places, size_t count, bool are_outside)
{
    struct process_set rest = {0};
    finding->blamed.count = 0;
    for (size_t i = 0; i < count; i++) {
        finding_blame(finding, &places[i].ranks);
        if (i >= PLACES_NAMED_MAX) {
            array_each (process, &places[i].ranks)
                array_push(&rest, *process);
            continue;
        }
        uint32_t frame = describe_culprit(finding, inquiry, &places[i], are_outside);
        finding->frame = i ? finding->frame : frame;
    }
    if (rest.count) {
        buffer_add_string(&finding->text, " The stacks view also has ");
        finding_name(finding, inquiry, &rest, "");
        buffer_add_string(&finding->text, ", at other lines.");
    }
    array_deinit(&rest);
}

/* Whether what it waits for is at work. A GPU that spins in a collective also looks busy. */
static bool may_be_served(const struct inquiry *inquiry, const struct place *stuck)
{
    struct stack_class reading = stack_classify(inquiry->classifier, stuck->where.node);
    if (reading.marks & WAITS_FOR_OTHERS.any_marks)
        return !(reading.marks & MARK_COLLECTIVE) &&
               gpu_utilization(inquiry->analysis) >= GPU_BUSY_FROM;
    unsigned marks = reading.phase != PHASE_DATA ? MARK_TRAINS : reading.is_guess ? 0 : MARK_FEEDS;
    return has_busy_thread(inquiry, marks, stuck->where.age);
}

/* An elastic launcher starts a rank anew under the same number. By trainer; the caller frees them.
 */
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

/* Moves on from all that have stopped to those that wait for others, if any do. Once one has
 * surely stopped, a wait for it need be only half as long. Returns by when all were waiting, or
 * zero. */
static uint64_t find_waiters(struct scene *scene, struct analysis *analysis)
{
    uint64_t least = UINT64_MAX, since = 0;
    array_each (place, &scene->stuck.all)
        least = min_u64(least, place->where.age / 2);
    struct places waiting = {0};
    array_each (still, &scene->trainers) {
        bool is_asleep = still->where->activity.state == RING_THREAD_SLEEPING;
        uint64_t length = still->length                             ? still->length
                          : is_asleep && still->where->age >= least ? still->where->age
                                                                    : 0;
        if (!still->waits_for_others || !length || thread_silence(analysis, still->thread))
            continue;
        places_add(&waiting, analysis, still->thread, length);
        since = max_u64(since, 1 + sub_sat(thread_covered(analysis, still->thread).to, length));
    }
    if (waiting.all.count) {
        places_deinit(&scene->stuck);
        scene->stuck = waiting;
    }
    return since;
}

static void survey(struct scene *scene, const struct inquiry *inquiry)
{
    struct analysis *analysis = inquiry->analysis;
    AUTO_FREE bool *is_replaced = find_replaced(analysis, inquiry->training);
    array_each (row, &inquiry->ranks->rows) {
        if (is_replaced[row - inquiry->ranks->rows.items])
            continue;
        struct standstill still = standstill_of_trainer(&scene->watch, row->trainer);
        array_push(&scene->trainers, still);
        if (still.waits_for_others)
            continue;
        if (row->is_peer)
            array_push(&scene->outsiders, still);
        if (still.length && !thread_silence(analysis, still.thread))
            places_add(&scene->stuck, analysis, still.thread, still.length);
    }
    uint64_t since = find_waiters(scene, analysis);
    if (!since)
        return;
    array_each (outsider, &scene->outsiders) {
        scene->has_outsider |= !thread_silence(analysis, outsider->thread);
        if (standstill_holds_up(&scene->watch, outsider, since))
            places_add(&scene->outside, analysis, outsider->thread, outsider->length);
    }
}

static const char *advice_on(const struct inquiry *inquiry, const struct scene *scene,
                             const struct place *most, bool has_absences)
{
    if (scene->outside.all.count)
        return scene->outside.all.items[0].where.activity.state == RING_THREAD_GONE
                   ? "that rank's log; and giving every rank the same number of steps."
                   : "finding what that rank waits for; every rank must reach the same "
                     "collectives.";
    unsigned marks = stack_classify(inquiry->classifier, most->where.node).marks;
    if (has_absences && (marks & WAITS_FOR_OTHERS.any_marks))
        return "the nodes and logs of the ranks without data: the others may be waiting for them.";
    return marks & MARK_COLLECTIVE
               ? "comparing the ranks' stacks, here and on other machines: their collectives must "
                 "match."
               : "the stacks view, to see what the other threads and processes are doing.";
}

/* When the first of the silent ranks' agents stopped of its own accord; zero unless all did so. */
static uint64_t orderly_end(const struct analysis *analysis)
{
    struct silent_ranks silent = silent_ranks_of(analysis);
    const struct profile *profile = &analysis->feed->profile;
    uint64_t end = silent.ranks.count ? UINT64_MAX : 0;
    array_each (process, &silent.ranks) {
        const struct profile_run *run =
            &profile->runs.items[profile->processes.items[*process].run];
        end = min_u64(end, run->has_expired ? run->known.to : 0);
    }
    array_deinit(&silent.ranks);
    return end;
}

static void blame_the_silent(struct finding *finding, const struct analysis *analysis)
{
    struct silent_ranks silent = silent_ranks_of(analysis);
    if (silent.ranks.count) {
        finding->blamed.count = finding->frame = 0;
        finding_blame(finding, &silent.ranks);
    }
    array_deinit(&silent.ranks);
}

static bool describe(struct scene *scene, const struct inquiry *inquiry, struct finding *finding)
{
    if (!scene->stuck.all.count || (scene->has_outsider && !scene->outside.all.count))
        return false;
    array_sort(&scene->stuck.all, largest_last);
    array_sort(&scene->outside.all, longest_stuck_first);
    size_t elsewhere = scene->stuck.all.count - 1;
    const struct place *most = &scene->stuck.all.items[elsewhere];
    if (!scene->outside.all.count && most->where.age < SURELY_STUCK_FROM &&
        may_be_served(inquiry, most))
        return false;

    finding_name(finding, inquiry, &most->ranks, "The job");
    buffer_add_string(&finding->text, finding_word(inquiry, &most->ranks, " has", " have"));
    add_length(finding, &most->where, most->where.age);
    finding->frame = describe_place(finding, inquiry, most);
    if (scene->outside.all.count) {
        describe_culprits(finding, inquiry, scene->outside.all.items, scene->outside.all.count,
                          true);
    } else if (elsewhere) {
        describe_culprits(finding, inquiry, scene->stuck.all.items, elsewhere, false);
        /* Of two halves, neither is the odd one. */
        if (scene->stuck.all.items[0].ranks.count == most->ranks.count)
            finding->blamed.count = 0;
    } else if (most->ranks.count == 1) {
        finding_blame(finding, &most->ranks);
    }
    uint64_t end = scene->outside.all.count ? 0 : orderly_end(inquiry->analysis);
    if (!scene->outside.all.count && !end &&
        (stack_classify(inquiry->classifier, most->where.node).marks & WAITS_FOR_OTHERS.any_marks))
        blame_the_silent(finding, inquiry->analysis);
    bool has_absences = absences_add_text(inquiry->analysis, &finding->text);
    if (end)
        buffer_printf(&finding->advice, "--to %lu, when every node was still being recorded.",
                      sub_sat(end, inquiry->analysis->health.origin) / SECOND);
    else
        buffer_add_string(&finding->advice, advice_on(inquiry, scene, most, has_absences));
    return true;
}

bool find_hang(const struct inquiry *inquiry, struct finding *finding)
{
    struct scene scene = {.watch.analysis = inquiry->analysis};
    survey(&scene, inquiry);
    finding->stands_alone = inquiry->training->trainers.count
                                ? describe(&scene, inquiry, finding)
                                : find_in_plain_program(inquiry, &scene.watch, finding);
    free(scene.watch.last_returns);
    array_deinit(&scene.trainers);
    array_deinit(&scene.outsiders);
    places_deinit(&scene.stuck);
    places_deinit(&scene.outside);
    return finding->stands_alone;
}
