/* The finding that the job has stopped: who has not moved, and which ranks they wait for. */
#include "viewer/analysis/counters.h"
#include "viewer/analysis/thread_list.h"
#include "viewer/verdict/finding_text.h"
#include "viewer/verdict/rank_locations.h"
#include "viewer/verdict/stuck_threads.h"

#define LOCATIONS_NAMED_MAX 2 /* besides that of the most */

struct scene {
    struct stuck_check check;
    ARRAY(struct thread_progress)
    trainers, outsiders; /* the latter: ranks that wait for no other */
    struct rank_locations
        stuck; /* those that wait for others, if any do; else all that have stopped */
    struct rank_locations outside; /* those that they wait for */
    bool has_outsider;             /* even if it moves */
};

static void add_evidence(struct finding *finding, uint32_t thread,
                         const struct thread_summary *where)
{
    if (where->node)
        array_push(&finding->evidence,
                   (struct profile_stack){thread, where->node, where->activity, where->age + 1});
}

/* Returns the line that it names. */
static uint32_t add_place_and_state(struct finding *finding, const struct detector_input *input,
                                    const struct rank_location *location)
{
    struct names *names = input->analysis->names;
    const struct thread_summary *where = &location->where;
    uint32_t call = stack_classify(input->classifier, where->node).call_frame;
    uint32_t frame = where->node ? stack_location(input->classifier, where->node) : 0;
    bool has_state = call || !location->is_mixed || !frame;
    if (call)
        buffer_printf(&finding->text, "in %s", names_frame(names, call));
    else if (has_state)
        thread_add_state(input->analysis,
                         &(struct thread_summary){.is_known = true, .activity = where->activity},
                         &finding->text);
    if (frame && frame != call)
        buffer_printf(&finding->text, "%sat %s", has_state ? ", " : "", names_frame(names, frame));
    buffer_add_string(&finding->text, ".");
    add_evidence(finding, location->thread, where);
    return frame;
}

static void add_length(struct finding *finding, const struct thread_summary *where, uint64_t length)
{
    buffer_printf(&finding->text,
                  where->is_older ? " not moved since before attach (%s)" : " not moved for %s",
                  text_duration(length).text);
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

static bool find_in_plain_program(const struct detector_input *input, struct stuck_check *check,
                                  struct finding *finding)
{
    const struct analysis *analysis = input->analysis;
    struct rank_location stuck = {0};
    uint64_t shortest = UINT64_MAX; /* a longer wait can only find more threads busy */
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++) {
        uint64_t length =
            analysis_matches(analysis, thread) ? time_stuck_on_lock(check, thread) : 0;
        if (length && length < shortest) {
            shortest = length;
            stuck = (struct rank_location){.thread = thread,
                                           .where = analysis->snapshot.threads.items[thread]};
        }
    }
    if (!stuck.thread || has_busy_thread(input, 0, shortest))
        return false;
    buffer_add_string(&finding->text, "No thread is doing anything. The main thread has");
    add_length(finding, &stuck.where, shortest);
    buffer_add_string(&finding->text, ": it is ");
    finding->frame = add_place_and_state(finding, input, &stuck);
    buffer_add_string(&finding->advice,
                      "the stacks view, to see what it waits for. An idle program looks the same.");
    return true;
}

/* The one that is stuck at a line of the user's own, and not merely waiting to be asked for more.
 * Returns that line, or zero. */
static uint32_t describe_feeder(struct finding *finding, const struct detector_input *input,
                                const struct rank_location *starved)
{
    const struct analysis *analysis = input->analysis;
    if (stack_classify(input->classifier, starved->where.node).phase != PHASE_DATA)
        return 0;
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++) {
        const struct thread_summary *where = &analysis->snapshot.threads.items[thread];
        struct stack_class class = stack_classify(input->classifier, where->node);
        if (!(class.marks & MARK_LOADER) || !class.user_frame ||
            where->activity.state == RING_THREAD_GONE ||
            !thread_may_serve(&analysis->feed->profile, thread, starved->ranks.items[0]))
            continue;
        buffer_add_string(&finding->text, starved->ranks.count > 1 ? " The first" : " It");
        buffer_add_string(&finding->text, " waits for a worker, which is ");
        return add_place_and_state(finding, input,
                                   &(struct rank_location){.thread = thread, .where = *where});
    }
    return 0;
}

/* ": it is sleeping, at f (a.py:1)." Returns the line that is most to blame. */
static uint32_t describe_location(struct finding *finding, const struct detector_input *input,
                                  const struct rank_location *location)
{
    buffer_add_string(&finding->text,
                      location->is_silent
                          ? finding_word(input, &location->ranks, ": it was ", ": they were ")
                          : finding_word(input, &location->ranks, ": it is ", ": they are "));
    uint32_t frame = add_place_and_state(finding, input, location);
    uint32_t in_feeder = describe_feeder(finding, input, location);
    return in_feeder ? in_feeder : frame;
}

static uint32_t describe_culprit(struct finding *finding, const struct detector_input *input,
                                 const struct rank_location *location, bool is_outside)
{
    const struct process_set *ranks = &location->ranks;
    buffer_add_string(&finding->text, " ");
    finding_name(finding, input, ranks, "It");
    if (location->where.activity.state == RING_THREAD_GONE) {
        buffer_printf(&finding->text, " %s ended without joining the collective.",
                      finding_word(input, ranks, "has", "have"));
        return 0;
    }
    buffer_printf(&finding->text, " %s %s",
                  location->is_silent
                      ? finding_word(input, ranks, "was last seen", "were last seen")
                      : finding_word(input, ranks, "is", "are"),
                  is_outside ? "outside the collective" : "stuck elsewhere");
    return describe_location(finding, input, location);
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

static void describe_culprits(struct finding *finding, const struct detector_input *input,
                              const struct rank_location *locations, size_t count, bool are_outside)
{
    struct process_set rest = {0};
    finding->processes.count = 0;
    for (size_t i = 0; i < count; i++) {
        finding_blame(finding, &locations[i].ranks);
        if (i >= LOCATIONS_NAMED_MAX) {
            array_each (process, &locations[i].ranks)
                array_push(&rest, *process);
            continue;
        }
        uint32_t frame = describe_culprit(finding, input, &locations[i], are_outside);
        finding->frame = i ? finding->frame : frame;
    }
    if (rest.count) {
        buffer_add_string(&finding->text, " The stacks view also has ");
        finding_name(finding, input, &rest, "");
        buffer_add_string(&finding->text, ", at other lines.");
    }
    array_deinit(&rest);
}

/* Whether what it waits for is at work. A GPU that spins in a collective also looks busy. */
static bool may_be_served(const struct detector_input *input, const struct rank_location *stuck)
{
    struct stack_class class = stack_classify(input->classifier, stuck->where.node);
    if (class.marks & WAITS_FOR_OTHERS.any_marks)
        return !(class.marks & MARK_COLLECTIVE) &&
               gpu_utilization(input->analysis) >= GPU_BUSY_FROM;
    unsigned marks = class.phase != PHASE_DATA ? MARK_TRAINS : class.is_guess ? 0 : MARK_LOADER;
    return has_busy_thread(input, marks, stuck->where.age);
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
    array_each (location, &scene->stuck.all)
        least = min_u64(least, location->where.age / 2);
    struct rank_locations waiting = {0};
    array_each (progress, &scene->trainers) {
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
        rank_locations_deinit(&scene->stuck);
        scene->stuck = waiting;
    }
    return since;
}

static void survey(struct scene *scene, const struct detector_input *input)
{
    struct analysis *analysis = input->analysis;
    AUTO_FREE bool *is_replaced = find_replaced(analysis, input->training);
    array_each (row, &input->ranks->rows) {
        if (is_replaced[row - input->ranks->rows.items])
            continue;
        struct thread_progress progress = trainer_progress(&scene->check, row->trainer);
        array_push(&scene->trainers, progress);
        if (progress.waits_for_others)
            continue;
        if (row->is_peer)
            array_push(&scene->outsiders, progress);
        if (progress.length && !thread_silence(analysis, progress.thread))
            rank_locations_add(&scene->stuck, analysis, progress.thread, progress.length);
    }
    uint64_t since = find_waiters(scene, analysis);
    if (!since)
        return;
    array_each (outsider, &scene->outsiders) {
        scene->has_outsider |= !thread_silence(analysis, outsider->thread);
        if (outsider_holds_up(&scene->check, outsider, since))
            rank_locations_add(&scene->outside, analysis, outsider->thread, outsider->length);
    }
}

static const char *advice_on(const struct detector_input *input, const struct scene *scene,
                             const struct rank_location *most, bool has_absences)
{
    if (scene->outside.all.count)
        return scene->outside.all.items[0].where.activity.state == RING_THREAD_GONE
                   ? "that rank's log; and giving every rank the same number of steps."
                   : "finding what that rank waits for; every rank must reach the same "
                     "collectives.";
    unsigned marks = stack_classify(input->classifier, most->where.node).marks;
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
    struct absent_ranks absent = absent_ranks_of(analysis);
    const struct profile *profile = &analysis->feed->profile;
    uint64_t end = absent.silent.count ? UINT64_MAX : 0;
    array_each (process, &absent.silent) {
        const struct profile_run *run =
            &profile->runs.items[profile->processes.items[*process].run];
        end = min_u64(end, run->has_expired ? run->known.to : 0);
    }
    absent_ranks_deinit(&absent);
    return end;
}

static void blame_the_silent(struct finding *finding, const struct analysis *analysis)
{
    struct absent_ranks absent = absent_ranks_of(analysis);
    if (absent.silent.count) {
        finding->processes.count = finding->frame = 0;
        finding_blame(finding, &absent.silent);
    }
    absent_ranks_deinit(&absent);
}

static bool describe(struct scene *scene, const struct detector_input *input,
                     struct finding *finding)
{
    if (!scene->stuck.all.count || (scene->has_outsider && !scene->outside.all.count))
        return false;
    array_sort(&scene->stuck.all, largest_last);
    array_sort(&scene->outside.all, longest_stuck_first);
    size_t elsewhere = scene->stuck.all.count - 1;
    const struct rank_location *most = &scene->stuck.all.items[elsewhere];
    if (!scene->outside.all.count && most->where.age < SURELY_STUCK_FROM &&
        may_be_served(input, most))
        return false;

    finding_name(finding, input, &most->ranks, "The job");
    buffer_add_string(&finding->text, finding_word(input, &most->ranks, " has", " have"));
    add_length(finding, &most->where, most->where.age);
    finding->frame = describe_location(finding, input, most);
    if (scene->outside.all.count) {
        describe_culprits(finding, input, scene->outside.all.items, scene->outside.all.count, true);
    } else if (elsewhere) {
        describe_culprits(finding, input, scene->stuck.all.items, elsewhere, false);
        /* Of two halves, neither is the odd one. */
        if (scene->stuck.all.items[0].ranks.count == most->ranks.count)
            finding->processes.count = 0;
    } else if (most->ranks.count == 1) {
        finding_blame(finding, &most->ranks);
    }
    uint64_t end = scene->outside.all.count ? 0 : orderly_end(input->analysis);
    if (!scene->outside.all.count && !end &&
        (stack_classify(input->classifier, most->where.node).marks & WAITS_FOR_OTHERS.any_marks))
        blame_the_silent(finding, input->analysis);
    struct absent_ranks absent = absent_ranks_of(input->analysis);
    bool has_absences = absent.silent.count || absent.missing.count;
    silent_ranks_add_text(&absent, input->classifier->profile, &finding->text);
    missing_ranks_add_text(&absent, &finding->text);
    absent_ranks_deinit(&absent);
    if (end)
        buffer_printf(&finding->advice, "--to %lu, when every node was still being recorded.",
                      sub_sat(end, input->analysis->health.origin) / SECOND);
    else
        buffer_add_string(&finding->advice, advice_on(input, scene, most, has_absences));
    return true;
}

bool find_hang(const struct detector_input *input, struct finding *finding)
{
    struct scene scene = {.check.analysis = input->analysis};
    survey(&scene, input);
    finding->stands_alone = input->training->trainers.count
                                ? describe(&scene, input, finding)
                                : find_in_plain_program(input, &scene.check, finding);
    free(scene.check.last_returns);
    array_deinit(&scene.trainers);
    array_deinit(&scene.outsiders);
    rank_locations_deinit(&scene.stuck);
    rank_locations_deinit(&scene.outside);
    return finding->stands_alone;
}
