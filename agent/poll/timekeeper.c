#include "agent/poll/timekeeper.h"

#include "agent/process/memory.h"
#include "agent/unwind/machine.h"
#include "common/clock.h"

#include <sys/syscall.h>

#define COUNTER_LAG (10 * MILLISECOND) /* the slowest scheduler's tick */
#define STARVED_AFTER (150 * MILLISECOND)
#define EXPLAINED_WITHIN (500 * MILLISECOND)
#define LOOKS_ARE_FAR (50 * MILLISECOND)
#define NEWBORN_FOR (200 * MILLISECOND)
#define DECAY 0.8
#define SLOW_DECAY 0.99
#define CORRECTION_MAX 3
#define MANY_SWITCHES 8              /* between two looks */
#define BEFORE_FIRST_LOOK UINT32_MAX /* which makes it zero */

void timekeeper_init(struct timekeeper *keeper, struct capture_slot *slot,
                     const struct task_files *files, bool is_adopted)
{
    *slot = (struct capture_slot){.sequence = 2,
                                  .runs = BEFORE_FIRST_LOOK,
                                  .since = clock_now(),
                                  .was_adopted = is_adopted,
                                  .pid = files->pid,
                                  .tid = files->tid};
    for (unsigned state = 0; state < CAPTURE_GONE; state++)
        slot->activities[state] = state;
    slot->activities[CAPTURE_WOKEN_TALLY] = CAPTURE_RUNNABLE | ACTIVITY_WOKEN;
    *keeper = (struct timekeeper){.slot = slot, .looked_at = slot->since};
}

static bool is_wait(unsigned activity)
{
    return ACTIVITY_STATE(activity) > CAPTURE_RUNNABLE;
}

static uint16_t activity_of(const struct timekeeper *keeper, const struct look *look, uint64_t gil)
{
    const struct task_state *state = &look->state;
    if (state->letter == 'R')
        return task_times_are_exact() && look->time > keeper->ran_at + STARVED_AFTER
                   ? CAPTURE_RUNNABLE
                   : CAPTURE_RUNNING;
    if (state->letter == 'T' || state->letter == 't')
        return CAPTURE_SLEEPING | ACTIVITY_STOPPED;
    unsigned activity = state->letter == 'D' ? CAPTURE_DISK_WAIT : CAPTURE_SLEEPING;
    uint64_t call = state->call + 1;
    if (call >> (16 - ACTIVITY_CALL_SHIFT))
        return activity;
    if (state->call == SYS_futex && gil && state->argument - gil < PYTHON_GIL_SIZE)
        activity |= ACTIVITY_GIL_WAIT;
    return activity | call << ACTIVITY_CALL_SHIFT;
}

static void explain(struct timekeeper *keeper, unsigned tally, int64_t amount)
{
    amount = amount > 0 ? amount : 0;
    keeper->slot->totals[tally] += amount;
    keeper->unexplained -= amount;
}

/* An exec by another thread gives the first one's number to that thread's counters. */
static uint64_t gain(uint64_t now, uint64_t before, uint64_t elapsed)
{
    return now >= before && now - before <= elapsed + 10 * SECOND ? now - before : 0;
}

static void count(struct timekeeper *keeper, const struct look *look)
{
    uint64_t elapsed = look->time - keeper->slot->since;
    uint64_t ran = gain(look->times.ran, keeper->times.ran, elapsed);
    uint64_t queued = gain(look->times.queued, keeper->times.queued, elapsed);
    keeper->unexplained += (int64_t)elapsed;
    explain(keeper, CAPTURE_RUNNING, (int64_t)ran);
    int64_t woken = keeper->tells_wake_ups ? (int64_t)((double)queued * keeper->woken_share) : 0;
    explain(keeper, CAPTURE_RUNNABLE, (int64_t)queued - woken);
    explain(keeper, CAPTURE_WOKEN_TALLY, woken);
    keeper->ran += ran;
    /* Each switch brings the counters up to date. Only without many do they need smoothing. */
    bool is_quick = look->times.runs - keeper->times.runs >= MANY_SWITCHES;
    double decay = is_quick || keeper->switches_quickly ? 0 : DECAY;
    keeper->switches_quickly = is_quick;
    if (is_quick) {
        keeper->quickly_ran = keeper->quickly_ran * SLOW_DECAY + (double)ran;
        keeper->quickly_caught *= SLOW_DECAY;
    }
    keeper->recently_ran = keeper->recently_ran * decay + (double)ran;
    keeper->recently_queued = keeper->recently_queued * decay + (double)queued;
    if (ran || look->times.runs != keeper->times.runs)
        keeper->ran_at = look->time;
    keeper->times = look->times;
}

/* What followed the last look goes to the next catch, unless this wait is long and the looks far
 * apart: then it most likely went on. */
static void end_wait(struct timekeeper *keeper, uint64_t time)
{
    struct capture_slot *slot = keeper->slot;
    int64_t lasted = (int64_t)(keeper->looked_at - slot->since);
    bool is_long = lasted >= CAPTURE_LONG_WAIT || (slot->was_adopted && !slot->runs);
    if (is_long && time - keeper->looked_at > LOOKS_ARE_FAR && keeper->unexplained > lasted)
        lasted = keeper->unexplained;
    explain(keeper, slot->tally, lasted);
    if (is_long) {
        slot->long_wait_since = slot->since;
        slot->long_wait_end = slot->since + lasted;
    }
}

static void read_switches(struct timekeeper *keeper, struct task_files *files, uint64_t time)
{
    if (time < keeper->switches_read_at + EXPLAINED_WITHIN / 2)
        return;
    struct task_switches now = task_read_switches(files);
    double sleeps = (double)(now.sleeps - keeper->switches.sleeps);
    double all = sleeps + (double)(now.preemptions - keeper->switches.preemptions);
    keeper->woken_share = all ? sleeps / all : 0;
    keeper->switches = now;
    keeper->switches_read_at = time;
}

/* For a thread that no look finds waiting. If it has not slept, the time was a hypervisor's or
 * that of interrupts, which a profile counts as running. */
static void explain_overdue(struct timekeeper *keeper, struct task_files *files, uint64_t time)
{
    if (keeper->unexplained < (int64_t)COUNTER_LAG)
        return;
    bool is_first = !keeper->switches_read_at;
    read_switches(keeper, files, time);
    if (!is_first)
        explain(keeper, keeper->woken_share > 0 ? CAPTURE_SLEEPING : keeper->slot->tally,
                keeper->unexplained);
}

static void note_gil_wait(struct capture_slot *slot, const struct python_memory *python)
{
    const struct capture_target *target = &python->target;
    capture_note_gil_wait(slot,
                          memory_word(python->pid, target->python_gil + target->python.gil_holder +
                                                       PYTHON_GIL_SWITCHES));
}

static void save_task(struct capture_slot *slot, const struct task_state *state)
{
    memcpy(slot->name, state->name, sizeof(slot->name));
    slot->main_top = state->main_top;
    slot->lacks = state->has_registers ? CAPTURE_FEW_REGISTERS : CAPTURE_NO_REGISTERS;
    slot->registers[REGISTER_SP] = state->sp;
    slot->registers[REGISTER_PC] = state->pc;
    slot->registers[CAPTURE_FIRST_ARGUMENT] = state->argument;
}

static void change(struct timekeeper *keeper, uint16_t activity, uint64_t time)
{
    struct capture_slot *slot = keeper->slot;
    if (is_wait(slot->activity))
        end_wait(keeper, time);
    slot->activity = activity;
    slot->tally = capture_tally_for(slot, activity);
    slot->since = keeper->looked_at = time;
    slot->runs++;
}

/* A newborn's counters are all of the time since we came. */
static void begin(struct timekeeper *keeper, const struct look *look)
{
    uint64_t lived = look->times.ran + look->times.queued;
    bool is_newborn = !keeper->slot->was_adopted && lived < NEWBORN_FOR;
    keeper->looked_at = keeper->ran_at = keeper->explained_at = look->time;
    keeper->slot->since = look->time - (is_newborn ? lived : 0);
    keeper->times = is_newborn ? (struct task_times){0} : look->times;
}

void timekeeper_update(struct timekeeper *keeper, struct task_files *files, const struct look *look,
                       const struct python_memory *python)
{
    struct capture_slot *slot = keeper->slot;
    if (slot->runs == BEFORE_FIRST_LOOK)
        begin(keeper, look);
    if (keeper->tells_wake_ups)
        read_switches(keeper, files, look->time);
    count(keeper, look);
    if (look->is_late) /* nothing tells where the thread slept meanwhile */
        explain(keeper, CAPTURE_SLEEPING,
                keeper->unexplained - (int64_t)(keeper->looked_at - slot->since));
    change(keeper, activity_of(keeper, look, python->target.python_gil), look->time);
    save_task(slot, &look->state);
    if (slot->activity & ACTIVITY_GIL_WAIT)
        note_gil_wait(slot, python);
    if (is_wait(slot->activity))
        explain(keeper, slot->tally, keeper->unexplained);
    else if (look->time > keeper->explained_at + EXPLAINED_WITHIN)
        explain_overdue(keeper, files, look->time);
    else
        return;
    keeper->explained_at = look->time;
}

/* Of the time that the thread has lately been able to run, the share that it did. */
static double running_share(const struct timekeeper *keeper)
{
    double able = keeper->recently_ran + keeper->recently_queued;
    return able >= 1 ? keeper->recently_ran / able : 1;
}

void timekeeper_add_running(struct timekeeper *keeper, uint64_t amount)
{
    keeper->slot->totals[CAPTURE_RUNNING] += amount;
    keeper->ran += amount;
}

void timekeeper_end(struct timekeeper *keeper, uint64_t seen_at, uint64_t time)
{
    struct capture_slot *slot = keeper->slot;
    if (slot->activity == CAPTURE_RUNNING && seen_at > slot->since)
        timekeeper_add_running(keeper,
                               (uint64_t)((double)(seen_at - slot->since) * running_share(keeper)));
    keeper->unexplained += (int64_t)(keeper->looked_at - slot->since);
    change(keeper, CAPTURE_GONE, time);
}

/* The looks themselves disturb a thread that switches quickly, so its catches are scaled to what
 * the kernel counts. */
uint64_t timekeeper_weigh_catch(struct timekeeper *keeper, uint64_t time)
{
    double weight = (double)time * running_share(keeper);
    if (!keeper->switches_quickly)
        return (uint64_t)weight;
    keeper->quickly_caught += weight;
    double correction = weight ? keeper->quickly_ran / keeper->quickly_caught : 0;
    return (uint64_t)(weight * (correction < CORRECTION_MAX ? correction : CORRECTION_MAX));
}
