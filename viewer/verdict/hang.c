/* The finding that the job has stopped: who has not moved, and which rank is outside the
 * collective. */
#include "viewer/analysis/thread_table.h"
#include "viewer/verdict/findings.h"
#include "viewer/verdict/pace.h"

#define STUCK_FROM (3 * SECOND)
#define STUCK_SINCE_ATTACH_FROM (3 * SECOND / 2) /* it had been waiting before, too */
#define SURELY_STUCK_FROM (30 * SECOND)          /* even if the rank that it waits for is moving */
#define POLL_MAX (100 * MILLISECOND)
#define LONGER_THAN_EVER 2 /* times */

struct standstill {
    const struct trainer *trainer;
    const struct thread_summary *where;
    struct reading reading;
    uint64_t length; /* zero if it moves */
    bool waits_for_others;
};

static bool calls_have_returned(const struct study *study, uint32_t thread, uint64_t length)
{
    const struct profile *profile = &study->feed->profile;
    uint64_t end = study_covered(study).to;
    struct calls recent = {0};
    calls_copy_within(&recent, &profile->calls, &profile->history.call_log,
                      (struct window){excess_of(end, length / 2), end});
    bool found = false;
    array_each (tally, &recent.tallies)
        found |= tally->site.thread == thread && tally->amounts.calls;
    calls_deinit(&recent);
    return found;
}

static bool is_in_call(const struct study *study, const struct thread_summary *where,
                       const char *name)
{
    return strstr(profile_text(&study->feed->profile, where->activity.system_call), name);
}

/* One long wait is proof. To be seen in one place all along is not, since a loop may spend nearly
 * all its time there; but the driver spins, and NCCL and Python's own locks poll. */
static uint64_t still_for(const struct inquiry *inquiry, uint32_t thread,
                          const struct thread_summary *where, struct reading reading)
{
    struct stillness stillness =
        pace_stillness(inquiry->reader, thread, where->node, study_covered(inquiry->study));
    bool is_asleep = where->activity.state == RING_THREAD_SLEEPING ||
                     where->activity.state == RING_THREAD_DISK_WAIT;
    uint64_t length = is_asleep || (where->activity.flags & RING_WAITS_FOR_GIL) ? where->age : 0;
    bool polls =
        (reading.marks & MARK_COLLECTIVE) && is_in_call(inquiry->study, where, "nanosleep");
    if (length < POLL_MAX && stillness.current >= STUCK_FROM &&
        (polls || ((reading.marks & MARK_GPU_WAIT) &&
                   !calls_have_returned(inquiry->study, thread, stillness.current))))
        length = stillness.current;
    uint64_t least = where->is_older ? STUCK_SINCE_ATTACH_FROM
                                     : most_of(STUCK_FROM, LONGER_THAN_EVER * stillness.longest);
    return length >= least ? length : 0;
}

/* Where the work is: a thread that sleeps in backward may be waiting for one of autograd's. */
static uint32_t working_thread(const struct inquiry *inquiry, const struct trainer *trainer)
{
    const struct snapshot *snapshot = &inquiry->study->snapshot;
    if (stack_read(inquiry->reader, snapshot->threads.items[trainer->thread].node).phase !=
        PHASE_BACKWARD)
        return trainer->thread;
    array_each (stack, &trainer->stacks)
        if (stack->thread != trainer->thread &&
            stack_read(inquiry->reader, snapshot->threads.items[stack->thread].node).phase)
            return stack->thread;
    return trainer->thread;
}

static bool takes_long(struct reading reading)
{
    return reading.phase == PHASE_CHECKPOINT || reading.phase == PHASE_COMPILE ||
           reading.phase == PHASE_VALIDATION;
}

static struct standstill standstill_of(const struct inquiry *inquiry, const struct trainer *trainer)
{
    uint32_t thread = working_thread(inquiry, trainer);
    struct standstill still = {.trainer = trainer,
                               .where = &inquiry->study->snapshot.threads.items[thread]};
    still.reading = stack_read(inquiry->reader, still.where->node);
    still.waits_for_others = still.reading.marks & WAITS_FOR_OTHERS.any_marks;
    if (still.where->is_known && still.where->activity.state != RING_THREAD_GONE)
        still.length = still_for(inquiry, thread, still.where, still.reading);
    if (takes_long(still.reading) && !still.waits_for_others && still.length < SURELY_STUCK_FROM)
        still.length = 0;
    return still;
}

static void add_evidence(struct finding *finding, uint32_t thread,
                         const struct thread_summary *where)
{
    if (where->node)
        array_push(&finding->evidence,
                   (struct profile_stack){thread, where->node, where->activity, where->age + 1});
}

static void add_whereabouts(struct finding *finding, const struct inquiry *inquiry,
                            const struct thread_summary *where)
{
    struct names *names = inquiry->study->names;
    uint32_t call = stack_read(inquiry->reader, where->node).call_frame;
    if (call)
        buffer_printf(&finding->text, "in %s", names_frame(names, call));
    else
        thread_add_whereabouts(
            inquiry->study, &(struct thread_summary){.is_known = true, .activity = where->activity},
            &finding->text);
    finding->frame = where->node ? stack_place(inquiry->reader, where->node) : 0;
    if (finding->frame && finding->frame != call)
        buffer_printf(&finding->text, ", at %s", names_frame(names, finding->frame));
    buffer_add_string(&finding->text, ".");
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
    const struct snapshot *snapshot = &inquiry->study->snapshot;
    array_each (thread, &snapshot->threads)
        if (thread->is_known && thread->activity.state != RING_THREAD_GONE &&
            thread->age < length / 2 &&
            (!marks || (stack_read(inquiry->reader, thread->node).marks & marks)) &&
            !thread->is_parked && !(thread->activity.flags & RING_WAITS_FOR_GIL))
            return true;
    return false;
}

static bool find_in_plain_program(const struct inquiry *inquiry, struct finding *finding)
{
    const struct study *study = inquiry->study;
    for (uint32_t thread = 1; thread < study->snapshot.threads.count; thread++) {
        const struct thread_summary *where = &study->snapshot.threads.items[thread];
        if (!study_matches(study, thread) || !thread_is_main(&study->feed->profile, thread) ||
            !is_in_call(study, where, "futex"))
            continue;
        uint64_t length = still_for(inquiry, thread, where, (struct reading){0});
        if (!length || has_busy_thread(inquiry, 0, length))
            continue;
        buffer_add_string(&finding->text, "No thread is doing anything. The main thread has");
        add_length(finding, where, length);
        buffer_add_string(&finding->text, ": it is ");
        add_whereabouts(finding, inquiry, where);
        add_evidence(finding, thread, where);
        buffer_add_string(
            &finding->advice,
            "the stacks view, to see what it waits for. An idle program looks the same.");
        return finding->stands_alone = true;
    }
    return false;
}

static bool is_stuck_too(const struct inquiry *inquiry, const struct standstill *outsider,
                         uint64_t waited)
{
    const struct thread_summary *where = outsider->where;
    if (outsider->length || where->activity.state == RING_THREAD_GONE)
        return true;
    if (takes_long(outsider->reading))
        return false;
    return waited >= SURELY_STUCK_FROM || pace_stillness(inquiry->reader, outsider->trainer->thread,
                                                         where->node, study_covered(inquiry->study))
                                                      .current +
                                                  POLL_MAX >=
                                              waited;
}

static void describe_outsider(struct finding *finding, const struct inquiry *inquiry,
                              const struct standstill *outsider)
{
    buffer_add_string(&finding->text, " ");
    finding_name(finding, inquiry, outsider->trainer, "It");
    if (outsider->where->activity.state == RING_THREAD_GONE) {
        buffer_add_string(&finding->text, " has ended without joining the collective.");
        buffer_add_string(&finding->advice,
                          "that rank's log; and giving every rank the same number of steps.");
        return;
    }
    buffer_add_string(&finding->text, " is outside the collective: it is ");
    add_whereabouts(finding, inquiry, outsider->where);
    add_evidence(finding, outsider->trainer->thread, outsider->where);
    buffer_add_string(
        &finding->advice,
        "finding what that rank waits for; every rank must reach the same collectives.");
}

/* The one that is stuck at a line of the user's own, and not merely waiting to be asked for more.
 */
static void describe_feeder(struct finding *finding, const struct inquiry *inquiry,
                            const struct trainer *trainer)
{
    const struct study *study = inquiry->study;
    for (uint32_t thread = 1; thread < study->snapshot.threads.count; thread++) {
        const struct thread_summary *where = &study->snapshot.threads.items[thread];
        struct reading reading = stack_read(inquiry->reader, where->node);
        if (!(reading.marks & MARK_FEEDS) || !reading.own_frame ||
            where->activity.state == RING_THREAD_GONE ||
            filter_value(&study->feed->profile, thread, FILTER_RANK) != trainer->rank)
            continue;
        buffer_add_string(&finding->text, " It waits for a worker, which is ");
        add_whereabouts(finding, inquiry, where);
        add_evidence(finding, thread, where);
        return;
    }
}

/* Whether what it waits for is at work. A GPU that spins in a collective also looks busy. */
static bool may_be_served(const struct inquiry *inquiry, const struct standstill *stuck)
{
    if (stuck->waits_for_others)
        return !(stuck->reading.marks & MARK_COLLECTIVE) &&
               gpu_utilization(inquiry->study) >= GPU_BUSY_FROM;
    unsigned marks = stuck->reading.phase != PHASE_DATA ? MARK_TRAINS
                     : stuck->reading.is_guess          ? 0
                                                        : MARK_FEEDS;
    return has_busy_thread(inquiry, marks, stuck->length);
}

bool find_hang(const struct inquiry *inquiry, struct finding *finding)
{
    if (!inquiry->training->trainers.count)
        return find_in_plain_program(inquiry, finding);
    struct standstill stuck = {0}, outsider = {0};
    size_t alike = 0;
    array_each (row, &inquiry->ranks->rows) {
        struct standstill still = standstill_of(inquiry, row->trainer);
        if (still.length && (!stuck.trainer || still.waits_for_others > stuck.waits_for_others)) {
            stuck = still;
            alike = 0;
        }
        alike += still.length && still.waits_for_others &&
                 still.waits_for_others == stuck.waits_for_others;
        if (!still.waits_for_others && row->is_peer &&
            (!outsider.trainer || still.length > outsider.length))
            outsider = still;
    }
    bool has_outsider = stuck.waits_for_others && outsider.trainer;
    if (!stuck.trainer || (has_outsider && !is_stuck_too(inquiry, &outsider, stuck.length)) ||
        (!has_outsider && stuck.length < SURELY_STUCK_FROM && may_be_served(inquiry, &stuck)))
        return false;

    finding_name(finding, inquiry, stuck.trainer, "The job");
    if (alike > 1)
        buffer_printf(&finding->text, " and %zu more", alike - 1);
    buffer_add_string(&finding->text, alike > 1 ? " have" : " has");
    add_length(finding, stuck.where, stuck.length);
    buffer_add_string(&finding->text, ": it is ");
    add_whereabouts(finding, inquiry, stuck.where);
    if (stuck.reading.phase == PHASE_DATA)
        describe_feeder(finding, inquiry, stuck.trainer);
    finding->rank = alike > 1 ? -1 : finding->rank;
    if (has_outsider)
        describe_outsider(finding, inquiry, &outsider);
    else
        buffer_add_string(
            &finding->advice,
            stuck.reading.marks & MARK_COLLECTIVE
                ? "comparing the ranks' stacks, here and on other machines: their collectives must "
                  "match."
                : "the stacks view, to see what the other threads and processes are doing.");
    add_evidence(finding, stuck.trainer->thread, stuck.where);
    return finding->stands_alone = true;
}
