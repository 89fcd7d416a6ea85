#include "viewer/verdict/stuck_threads.h"

#include "viewer/verdict/absent_ranks.h"
#include "viewer/verdict/stack_order.h"

#define STUCK_FROM (3 * SECOND)
#define STUCK_SINCE_ATTACH_FROM (3 * SECOND / 2) /* it had been waiting before, too */
#define POLL_MAX (100 * MILLISECOND)
#define LONGER_THAN_EVER 2 /* times */

static bool calls_have_returned(struct stuck_check *check, uint32_t thread, uint64_t length)
{
    const struct analysis *analysis = check->analysis;
    const struct profile *profile = &analysis->feed->profile;
    if (!check->last_returns) {
        check->last_returns = alloc_zeroed(profile->threads.count * sizeof(*check->last_returns));
        array_each (entry, &profile->history.call_log.entries) {
            if (entry->kind != ENTRY_TALLY || !entry->amounts.calls ||
                entry->time > analysis_covered(analysis).to)
                continue;
            uint64_t *last =
                &check->last_returns[profile->calls.tallies.items[entry->index].site.thread];
            *last = max_u64(*last, entry->time);
        }
    }
    return check->last_returns[thread] > sub_sat(thread_covered(analysis, thread).to, length / 2);
}

static bool is_in_call(const struct analysis *analysis, const struct thread_summary *where,
                       const char *name)
{
    return strstr(profile_text(&analysis->feed->profile, where->activity.system_call), name);
}

static struct time_in_call time_in_call_within(struct analysis *analysis, uint32_t thread,
                                               uint64_t last)
{
    struct window window = thread_covered(analysis, thread);
    window.from = max_u64(window.from, sub_sat(window.to, last));
    return stack_order_time_in_call(analysis_classifier(analysis), thread,
                                    analysis->snapshot.threads.items[thread].node, window);
}

/* One long wait is proof. To be seen in one place all along is not, since a loop may spend nearly
 * all its time there; but the driver spins, and NCCL and Python's own locks poll. */
static uint64_t time_stuck(struct stuck_check *check, uint32_t thread, struct stack_class class)
{
    struct analysis *analysis = check->analysis;
    const struct thread_summary *where = &analysis->snapshot.threads.items[thread];
    bool is_asleep = where->activity.state == RING_THREAD_SLEEPING ||
                     where->activity.state == RING_THREAD_DISK_WAIT;
    uint64_t length = is_asleep || (where->activity.flags & RING_WAITS_FOR_GIL) ? where->age : 0;
    bool polls = (class.marks & MARK_COLLECTIVE) && is_in_call(analysis, where, "nanosleep");
    bool may_spin =
        length < POLL_MAX && (polls || (class.marks & MARK_GPU_WAIT)) &&
        time_in_call_within(analysis, thread, STUCK_FROM + SECOND).current >= STUCK_FROM;
    if (!may_spin && length < STUCK_SINCE_ATTACH_FROM)
        return 0;
    struct time_in_call in_call = time_in_call_within(analysis, thread, UINT64_MAX);
    if (may_spin && (polls || !calls_have_returned(check, thread, in_call.current)))
        length = in_call.current;
    uint64_t least = where->is_older ? STUCK_SINCE_ATTACH_FROM
                                     : max_u64(STUCK_FROM, LONGER_THAN_EVER * in_call.longest);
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

static bool takes_long(struct stack_class class)
{
    return class.phase == PHASE_CHECKPOINT || class.phase == PHASE_COMPILE ||
           class.phase == PHASE_VALIDATION;
}

struct thread_progress trainer_progress(struct stuck_check *check, const struct trainer *trainer)
{
    struct thread_progress progress = {.thread = working_thread(check->analysis, trainer)};
    progress.where = &check->analysis->snapshot.threads.items[progress.thread];
    progress.class = stack_classify(analysis_classifier(check->analysis), progress.where->node);
    progress.waits_for_others = progress.class.marks & WAITS_FOR_OTHERS.any_marks;
    if (progress.where->is_known && progress.where->activity.state != RING_THREAD_GONE)
        progress.length = time_stuck(check, progress.thread, progress.class);
    if (takes_long(progress.class) && !progress.waits_for_others &&
        progress.length < SURELY_STUCK_FROM)
        progress.length = 0;
    return progress;
}

uint64_t time_stuck_on_lock(struct stuck_check *check, uint32_t thread)
{
    const struct analysis *analysis = check->analysis;
    return thread_is_main(&analysis->feed->profile, thread) && !thread_silence(analysis, thread) &&
                   is_in_call(analysis, &analysis->snapshot.threads.items[thread], "futex")
               ? time_stuck(check, thread, (struct stack_class){0})
               : 0;
}

bool outsider_holds_up(struct stuck_check *check, const struct thread_progress *outsider,
                       uint64_t since)
{
    if (outsider->where->activity.state == RING_THREAD_GONE)
        return true;
    if (outsider->where->is_lost)
        return false;
    uint64_t watched = window_length(window_overlap(
        thread_covered(check->analysis, outsider->thread), (struct window){since, UINT64_MAX}));
    if (outsider->length)
        return watched;
    if (takes_long(outsider->class))
        return false;
    if (watched >= SURELY_STUCK_FROM)
        return true;
    /* Where the history is coarse, it cannot be told whether it stayed. */
    uint64_t in_order =
        min_u64(watched, sub_sat(thread_covered(check->analysis, outsider->thread).to,
                                 check->analysis->feed->profile.history.coarseness.until));
    return in_order + POLL_MAX >= STUCK_SINCE_ATTACH_FROM &&
           time_in_call_within(check->analysis, outsider->thread, in_order + SECOND).current +
                   POLL_MAX >=
               in_order;
}
