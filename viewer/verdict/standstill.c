#include "viewer/verdict/standstill.h"

#include "viewer/verdict/pace.h"
#include "viewer/verdict/places.h"

#define STUCK_FROM (3 * SECOND)
#define STUCK_SINCE_ATTACH_FROM (3 * SECOND / 2) /* it had been waiting before, too */
#define POLL_MAX (100 * MILLISECOND)
#define LONGER_THAN_EVER 2 /* times */

static bool calls_have_returned(struct stopwatch *watch, uint32_t thread, uint64_t length)
{
    const struct analysis *analysis = watch->analysis;
    const struct profile *profile = &analysis->feed->profile;
    if (!watch->last_returns) {
        watch->last_returns = alloc_zeroed(profile->threads.count * sizeof(*watch->last_returns));
        array_each (entry, &profile->history.call_log.entries) {
            if (entry->kind != ENTRY_TALLY || !entry->amounts.calls ||
                entry->time > analysis_covered(analysis).to)
                continue;
            uint64_t *last =
                &watch->last_returns[profile->calls.tallies.items[entry->index].site.thread];
            *last = max_u64(*last, entry->time);
        }
    }
    return watch->last_returns[thread] > sub_sat(thread_covered(analysis, thread).to, length / 2);
}

static bool is_in_call(const struct analysis *analysis, const struct thread_summary *where,
                       const char *name)
{
    return strstr(profile_text(&analysis->feed->profile, where->activity.system_call), name);
}

static struct stillness stillness_within(struct analysis *analysis, uint32_t thread, uint64_t last)
{
    struct window window = thread_covered(analysis, thread);
    window.from = max_u64(window.from, sub_sat(window.to, last));
    return pace_stillness(analysis_classifier(analysis), thread,
                          analysis->snapshot.threads.items[thread].node, window);
}

/* One long wait is proof. To be seen in one place all along is not, since a loop may spend nearly
 * all its time there; but the driver spins, and NCCL and Python's own locks poll. */
static uint64_t still_for(struct stopwatch *watch, uint32_t thread, struct stack_class reading)
{
    struct analysis *analysis = watch->analysis;
    const struct thread_summary *where = &analysis->snapshot.threads.items[thread];
    bool is_asleep = where->activity.state == RING_THREAD_SLEEPING ||
                     where->activity.state == RING_THREAD_DISK_WAIT;
    uint64_t length = is_asleep || (where->activity.flags & RING_WAITS_FOR_GIL) ? where->age : 0;
    bool polls = (reading.marks & MARK_COLLECTIVE) && is_in_call(analysis, where, "nanosleep");
    bool may_spin = length < POLL_MAX && (polls || (reading.marks & MARK_GPU_WAIT)) &&
                    stillness_within(analysis, thread, STUCK_FROM + SECOND).current >= STUCK_FROM;
    if (!may_spin && length < STUCK_SINCE_ATTACH_FROM)
        return 0;
    struct stillness stillness = stillness_within(analysis, thread, UINT64_MAX);
    if (may_spin && (polls || !calls_have_returned(watch, thread, stillness.current)))
        length = stillness.current;
    uint64_t least = where->is_older ? STUCK_SINCE_ATTACH_FROM
                                     : max_u64(STUCK_FROM, LONGER_THAN_EVER * stillness.longest);
    return length >= least ? length : 0;
}

/* Where the work is: a thread that sleeps in backward may be waiting for one of autograd's. */
static uint32_t working_thread(struct analysis *analysis, const struct trainer *trainer)
{
    const struct thread_summary *threads = analysis->snapshot.threads.items;
    struct stack_classifier *classifier = analysis_classifier(analysis);
    if (stack_classify(classifier, threads[trainer->thread].node).phase != PHASE_BACKWARD)
        return trainer->thread;
    array_each (stack, &trainer->stacks)
        if (stack->thread != trainer->thread &&
            stack_classify(classifier, threads[stack->thread].node).phase)
            return stack->thread;
    return trainer->thread;
}

static bool takes_long(struct stack_class reading)
{
    return reading.phase == PHASE_CHECKPOINT || reading.phase == PHASE_COMPILE ||
           reading.phase == PHASE_VALIDATION;
}

struct standstill standstill_of_trainer(struct stopwatch *watch, const struct trainer *trainer)
{
    struct standstill still = {.thread = working_thread(watch->analysis, trainer)};
    still.where = &watch->analysis->snapshot.threads.items[still.thread];
    still.reading = stack_classify(analysis_classifier(watch->analysis), still.where->node);
    still.waits_for_others = still.reading.marks & WAITS_FOR_OTHERS.any_marks;
    if (still.where->is_known && still.where->activity.state != RING_THREAD_GONE)
        still.length = still_for(watch, still.thread, still.reading);
    if (takes_long(still.reading) && !still.waits_for_others && still.length < SURELY_STUCK_FROM)
        still.length = 0;
    return still;
}

uint64_t standstill_on_lock(struct stopwatch *watch, uint32_t thread)
{
    const struct analysis *analysis = watch->analysis;
    return thread_is_main(&analysis->feed->profile, thread) && !thread_silence(analysis, thread) &&
                   is_in_call(analysis, &analysis->snapshot.threads.items[thread], "futex")
               ? still_for(watch, thread, (struct stack_class){0})
               : 0;
}

bool standstill_holds_up(struct stopwatch *watch, const struct standstill *outsider, uint64_t since)
{
    if (outsider->where->activity.state == RING_THREAD_GONE)
        return true;
    if (outsider->where->is_lost)
        return false;
    uint64_t watched = window_length(window_overlap(
        thread_covered(watch->analysis, outsider->thread), (struct window){since, UINT64_MAX}));
    if (outsider->length)
        return watched;
    if (takes_long(outsider->reading))
        return false;
    if (watched >= SURELY_STUCK_FROM)
        return true;
    /* Where the history is coarse, it cannot be told whether it stayed. */
    uint64_t in_order =
        min_u64(watched, sub_sat(thread_covered(watch->analysis, outsider->thread).to,
                                 watch->analysis->feed->profile.history.coarseness.until));
    return in_order + POLL_MAX >= STUCK_SINCE_ATTACH_FROM &&
           stillness_within(watch->analysis, outsider->thread, in_order + SECOND).current +
                   POLL_MAX >=
               in_order;
}
