#include "agent/poll/tick_watch.h"

#include "agent/source/slot_reader.h"
#include "common/clock.h"
#include "common/minmax.h"

#include <sched.h>

#define MICROSECOND 1000ull
#define TICKS_PER_MISS 128 /* so at most one tick in as many is missed for want of watching */
#define TICKS_LEFT_MAX 512
#define READING_FROM (8 * MICROSECOND) /* before the tick */
#define CLOSE (25 * MICROSECOND)
#define READING_ENDS_WITHIN (40 * MICROSECOND) /* after it */
#define LONG_PAST (500 * MICROSECOND)
#define EXPECTED_WITHIN (300 * MICROSECOND)
/* The lead settles where we are late for one tick in ten. */
#define LEAD_STEP (4 * MICROSECOND)
#define LEAD_STEPS_IF_LATE 9
#define LEAD_MIN (120 * MICROSECOND)
#define LEAD_MAX (600 * MICROSECOND)
#define SLEEP_LOOK_EVERY (300 * MICROSECOND)
#define SLEEP_LOOKS_FOR (200 * MILLISECOND)
#define TIME_PER_WATCHING 5 /* so it takes at most a fifth of a core */
#define BUDGET_SAVED_MAX (20 * MILLISECOND)
#define PERIODS_CARRIED_MAX 24

static struct tick_reading *reading_at(struct tick_watch *watch, size_t number)
{
    return &watch->readings[number % TICK_READINGS];
}

static void take_reading(struct tick_watch *watch, const struct tick_thread *thread)
{
    struct tick_reading *reading = reading_at(watch, watch->taken++);
    slot_begin_sample(thread->slot, &reading->sample);
    python_walker_read(thread->walker, thread->memory, thread->states, &reading->sample);
    reading->ended = clock_now();
}

static void adapt_lead(struct tick_watch *watch, bool was_late)
{
    if (was_late)
        watch->lead += watch->lead < LEAD_MAX ? LEAD_STEPS_IF_LATE * LEAD_STEP : 0;
    else
        watch->lead -= watch->lead ? LEAD_STEP : 0;
}

/* To read the frames slows the interpreter, which the tick would then find at work too often. So
 * after one reading that warms our caches, we leave it alone until the last moment. */
static void read_until_tick(struct tick_watch *watch, const struct tick_thread *thread,
                            uint64_t expected)
{
    take_reading(watch, thread);
    watch->taken = 0;
    adapt_lead(watch, clock_now() + CLOSE > expected);
    while (clock_now() + READING_FROM < expected && !thread_clock_has_records(thread->clock))
        continue;
    watch->began = clock_now();
    while (clock_now() < expected + CLOSE && !thread_clock_has_records(thread->clock))
        take_reading(watch, thread);
    take_reading(watch, thread);
}

static uint64_t lead_of(const struct tick_watch *watch, const struct thread_clock *clock)
{
    return min_u64(LEAD_MIN + watch->lead, clock->period / 2);
}

/* Returns whether the tick is near. If not, the thread has been off its CPU. */
static bool predict(const struct tick_watch *watch, struct tick_plan *plan,
                    const struct thread_clock *clock)
{
    uint64_t asked_at = clock_now(), count = thread_clock_count(clock), now = clock_now();
    bool has_run = count != plan->count;
    plan->count = count;
    plan->counted_at = has_run ? now : plan->counted_at;
    /* The count is of some time in between. If it has kept its CPU, the last tick tells better. */
    uint64_t left = clock->next_tick - count;
    if (plan->expected + READING_FROM < asked_at + left ||
        plan->expected > now + left + READING_FROM)
        plan->expected = asked_at + (now - asked_at) / 2 + left;
    bool is_near = plan->expected <= now + lead_of(watch, clock);
    plan->due = is_near ? 0 : plan->expected - lead_of(watch, clock);
    if (!has_run && plan->due < now + SLEEP_LOOK_EVERY) {
        plan->due = now < plan->counted_at + SLEEP_LOOKS_FOR ? now + SLEEP_LOOK_EVERY : 0;
        plan->expected = 0;
    }
    return is_near && has_run;
}

void tick_watch_await(struct tick_watch *watch, struct tick_plan *plan,
                      const struct tick_thread *thread)
{
    watch->taken = 0;
    uint64_t now = plan->due ? clock_now() : 0;
    if (now < plan->due || !plan->due)
        return;
    /* A record that is no tick, as of a fork, leaves us due to look again. */
    if (thread_clock_has_records(thread->clock)) {
        adapt_lead(watch, plan->expected && now > plan->expected);
        return;
    }
    plan->due = 0;
    if (now < watch->spent_to || !predict(watch, plan, thread->clock))
        return;
    read_until_tick(watch, thread, plan->expected);
    uint64_t end = clock_now(), saved_from = end - BUDGET_SAVED_MAX;
    uint64_t spent = min_u64(end - now, 2 * LEAD_MAX); /* else we lost our CPU */
    watch->spent_to = max_u64(watch->spent_to, saved_from) + spent * TIME_PER_WATCHING;
    /* It may have lost its CPU just before the tick. */
    plan->due = end;
}

static bool agrees_with_previous(struct tick_watch *watch, size_t number)
{
    const struct capture_sample *one = &reading_at(watch, number)->sample,
                                *other = &reading_at(watch, number - 1)->sample;
    if (!one->python_count || one->python_count != other->python_count ||
        ((one->flags | other->flags) & (CAPTURE_PYTHON_BROKEN | CAPTURE_PYTHON_TORN)))
        return false;
    for (size_t i = 0; i < one->python_count; i++)
        if (one->python[i].code != other->python[i].code ||
            one->python[i].instruction != other->python[i].instruction ||
            one->python[i].anchor != other->python[i].anchor)
            return false;
    return true;
}

static void copy_frames(struct capture_sample *sample, const struct capture_sample *reading)
{
    size_t count = max_u64(reading->python_count, reading->anchor_count);
    memcpy(sample->python, reading->python, count * sizeof(sample->python[0]));
    sample->python_count = reading->python_count;
    sample->anchor_count = reading->anchor_count;
    sample->python_epoch = reading->python_epoch;
    sample->outermost_frame = reading->outermost_frame;
    sample->flags |= reading->flags;
}

/* On the thread's own CPU we would keep it from reaching its tick. */
static bool can_watch(const struct tick_plan *plan, const struct thread_clock *clock)
{
    return plan->ticks_left && (int)clock->cpu != sched_getcpu();
}

enum tick_outcome tick_watch_claim(struct tick_watch *watch, struct tick_plan *plan,
                                   const struct thread_clock *clock, struct capture_sample *sample)
{
    uint64_t time = sample->record.time;
    /* The last reading that began before the kernel was done with the sample. We must have begun
     * before the kernel did, or deep stacks, which take longer to copy, would be caught more often.
     */
    size_t number = watch->taken - 2;
    const struct tick_reading *reading = reading_at(watch, number);
    bool was_there = watch->taken >= 2 && time - watch->began < CLOSE &&
                     reading->ended - time < READING_ENDS_WITHIN;
    bool was_expected = time + EXPECTED_WITHIN - plan->expected < 2 * EXPECTED_WITHIN;
    bool is_long_past = plan->ticks_left && clock_now() > time + LONG_PAST;
    bool has_room = plan->carried < PERIODS_CARRIED_MAX * clock->period &&
                    plan->carried + (uint64_t)sample->weight < UINT32_MAX / 4;
    /* That we came late has nothing to do with where the thread was, so it favours no stack. */
    if (!was_there && (was_expected || is_long_past) && has_room) {
        plan->carried += sample->weight;
        return TICK_SKIPPED;
    }
    bool next_is_likelier = !was_there && can_watch(plan, clock) && has_room;
    sample->weight += next_is_likelier ? 0 : plan->carried;
    plan->carried = next_is_likelier ? plan->carried : 0;
    if (!was_there || !((number && agrees_with_previous(watch, number)) ||
                        agrees_with_previous(watch, number + 1)))
        return TICK_MISSED;
    copy_frames(sample, &reading->sample);
    return TICK_CAUGHT;
}

void tick_plan_note_tick(struct tick_plan *plan, bool was_in_time)
{
    plan->ticks_left -= plan->ticks_left > 0;
    plan->ticks_left += !was_in_time && plan->ticks_left < TICKS_LEFT_MAX ? TICKS_PER_MISS : 0;
}

void tick_watch_plan(const struct tick_watch *watch, struct tick_plan *plan,
                     const struct thread_clock *clock)
{
    bool watches = can_watch(plan, clock);
    plan->expected = watches ? clock->due - TICK_IS_LATE : 0;
    plan->due = watches && clock->due ? plan->expected - lead_of(watch, clock) : 0;
}
