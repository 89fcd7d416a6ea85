#include "agent/wall/account.h"

#include "agent/wall/slot.h"
#include "common/clock.h"

#include <sys/syscall.h>

#define STATUS_INTERVAL (200 * MILLISECOND)
#define MISSED_AFTER SECOND               /* time owed for this long is written without a stack */
#define STALLED_AFTER (500 * MILLISECOND) /* between two ticks */
#define QUEUEING_PAID_FROM MILLISECOND
#define BUSY_FROM (6 * MILLISECOND) /* of waiting, between two statuses */

_Static_assert((int)CAPTURE_RUNNING == RING_THREAD_RUNNING &&
                   (int)CAPTURE_RUNNABLE == RING_THREAD_RUNNABLE &&
                   (int)CAPTURE_SLEEPING == RING_THREAD_SLEEPING &&
                   (int)CAPTURE_DISK_WAIT == RING_THREAD_DISK_WAIT &&
                   (int)CAPTURE_GONE == RING_THREAD_GONE,
               "states go into the ring as they are");

struct entry {
    enum ring_record type;
    unsigned activity, flags;
    bool has_stack;
    uint64_t time, weight;
};

static void write_entry(struct account *account, const struct ledger *ledger, struct entry entry)
{
    encoder_write(
        ledger->encoder,
        &(struct stack_sample){
            .type = entry.type,
            .thread = process_thread(account->process, account->tid, account->name, false),
            .time = entry.time,
            .weight = entry.weight,
            .flags = entry.flags | (entry.has_stack ? account->stack_flags : 0) |
                     (entry.activity & ACTIVITY_GIL_WAIT ? RING_WAITS_FOR_GIL : 0) |
                     (entry.activity & ACTIVITY_STOPPED ? RING_STOPPED : 0),
            .state = ACTIVITY_STATE(entry.activity),
            .system_call = activity_system_call(entry.activity),
            .frames = account->frames.items,
            .count = entry.has_stack ? account->frames.count : 0,
        });
}

static uint64_t time_in_activity(const struct capture_slot *slot, uint64_t now)
{
    return now > slot->since ? now - slot->since : 0;
}

static uint64_t age_of(const struct capture_slot *slot, uint64_t now)
{
    bool goes_back = (slot->activity & ACTIVITY_GIL_WAIT) && slot->gil_wait_since;
    return time_in_activity(slot, now) + (goes_back ? slot->since - slot->gil_wait_since : 0);
}

static uint64_t owed(const struct account *account, const struct capture_slot *slot, unsigned tally,
                     uint64_t now)
{
    bool is_current = tally == slot->tally && slot->activity != CAPTURE_GONE;
    if (is_current && account->is_open)
        return 0;
    uint64_t total = slot->totals[tally] + (is_current ? time_in_activity(slot, now) : 0);
    return total > account->written[tally] ? total - account->written[tally] : 0;
}

static void pay_part(struct account *account, const struct ledger *ledger,
                     const struct capture_slot *slot, unsigned tally, bool has_stack,
                     uint64_t weight)
{
    account->owed_since[tally] = 0;
    if (!weight)
        return;
    account->written[tally] += weight;
    account->waited += tally == CAPTURE_RUNNING ? 0 : weight;
    write_entry(account, ledger,
                (struct entry){RING_RECORD_TIME, slot->activities[tally], 0, has_stack, ledger->now,
                               weight});
}

static void pay(struct account *account, const struct ledger *ledger,
                const struct capture_slot *slot, unsigned tally, bool has_stack)
{
    pay_part(account, ledger, slot, tally, has_stack, owed(account, slot, tally, ledger->now));
}

/* After the agent was held up, one catch cannot speak for all the waits that went by unseen. */
static void pay_for_unseen(struct account *account, const struct ledger *ledger,
                           const struct capture_slot *slot)
{
    struct ledger at_its_start = *ledger;
    at_its_start.now = slot->since;
    pay(account, &at_its_start, slot, slot->tally, false);
}

/* Readers add an open wait's time by themselves, from one status to the next. */
static uint64_t count_open_until(struct account *account, uint64_t time)
{
    if (time > account->counted_until) {
        account->written[account->open_tally] += time - account->counted_until;
        account->counted_until = time;
    }
    return account->counted_until;
}

static bool stack_is_intact(const struct account *account)
{
    return account->is_read && account->read_at_generation == process_generation(account->process);
}

bool account_restate(struct account *account, struct ledger *ledger)
{
    if (!stack_is_intact(account)) {
        account->status_due = 0;
        return false;
    }
    uint64_t time = count_open_until(account, ledger->now);
    unsigned flags = RING_STATUS_OPEN | (account->is_older ? RING_STATUS_OLDER : 0);
    write_entry(account, ledger,
                (struct entry){RING_RECORD_STATUS, account->open_activity, flags, true, time,
                               time - account->open_since});
    account->status_due = UINT64_MAX;
    return true;
}

static void close_wait(struct account *account, struct ledger *ledger,
                       const struct capture_slot *slot)
{
    /* With close ticks, the time after the last one goes to the next catch, like any other's:
     * to be exact for long waits alone would favour them over short ones. */
    bool is_exact = !ledger->ticks_are_close && slot->long_wait_since == account->open_since;
    uint64_t end = is_exact                          ? slot->long_wait_end
                   : ledger->last_tick < slot->since ? ledger->last_tick
                                                     : slot->since;
    account->is_open = false;
    ledger->open_waits--;
    account->status_due = 0;
    write_entry(account, ledger,
                (struct entry){.type = RING_RECORD_STATUS,
                               .activity = CAPTURE_RUNNABLE,
                               .time = count_open_until(account, end)});
}

static void keep_stack(struct account *account, const struct stack_sample *stack)
{
    account->frames.count = 0;
    for (size_t i = 0; i < stack->count; i++)
        array_push(&account->frames, stack->frames[i]);
    account->stack_flags = stack->flags;
}

/* A thread that has been woken, and has not yet run, still has the registers of its call. */
static bool may_be_at_futex(const struct capture_slot *slot)
{
    return slot->activity >> ACTIVITY_CALL_SHIFT == SYS_futex + 1 ||
           (slot->activity & ACTIVITY_WOKEN);
}

/* Returns whether we have the stack of the wait that the thread is in. */
static bool read_stack(struct account *account, struct ledger *ledger,
                       const struct capture_slot *live, const struct capture_slot *slot)
{
    if (stack_is_intact(account) && account->read_at_runs == slot->runs)
        return true;
    if (clock_now() > ledger->reading_ends) {
        ledger->has_unread = true;
        return false;
    }
    const struct capture_sample *sample = wait_reader_read(ledger->reader, account->process, slot);
    if (!slot_has_not_run(&ledger->shared, live, slot))
        return false;
    struct stack_sample stack = {0};
    if (sample)
        process_build_stack(account->process, ledger->builder, sample, &stack);
    if (sample && (sample->flags & CAPTURE_AT_OTHER_GIL) && may_be_at_futex(slot))
        stack.flags |= RING_WAITS_FOR_GIL;
    keep_stack(account, &stack);
    account->is_read = true;
    account->read_at_runs = slot->runs;
    account->read_at_generation = process_generation(account->process);
    return true;
}

static bool began_before_us(const struct capture_slot *slot)
{
    return slot->was_adopted && !slot->runs && !slot->long_wait_end;
}

static void open_wait(struct account *account, struct ledger *ledger,
                      const struct capture_slot *slot)
{
    account->is_open = true;
    ledger->open_waits++;
    account->is_older = began_before_us(slot);
    account->open_activity = slot->activity;
    account->open_tally = slot->tally;
    account->open_since = slot->since;
    account->counted_until = slot->since + time_in_activity(slot, ledger->now);
    account_restate(account, ledger);
}

/* Returns whether any is still owed. */
static bool pay_overdue(struct account *account, struct ledger *ledger,
                        const struct capture_slot *slot)
{
    uint64_t unwritten = 0;
    for (unsigned tally = CAPTURE_RUNNABLE; tally < CAPTURE_TALLIES; tally++) {
        uint64_t amount = owed(account, slot, tally, ledger->now);
        if (amount && !account->owed_since[tally])
            account->owed_since[tally] = ledger->now;
        bool is_yet_to_be_read = tally == slot->tally && ledger->has_unread;
        if (amount && ledger->now - account->owed_since[tally] >= MISSED_AFTER &&
            !is_yet_to_be_read)
            pay(account, ledger, slot, tally, false);
        else
            unwritten += amount;
    }
    ledger->is_busy |= !began_before_us(slot) &&
                       account->waited + unwritten >= account->waited_at_status + BUSY_FROM;
    if (ledger->now >= account->status_due || account->is_open)
        account->waited_at_status = account->waited + unwritten;
    return unwritten;
}

static void write_status(struct account *account, const struct ledger *ledger,
                         const struct capture_slot *slot, bool has_stack)
{
    pay(account, ledger, slot, CAPTURE_RUNNING, false);
    write_entry(account, ledger,
                (struct entry){RING_RECORD_STATUS, slot->activity,
                               began_before_us(slot) ? RING_STATUS_OLDER : 0, has_stack,
                               ledger->now, age_of(slot, ledger->now)});
    /* Running time shows only once it is paid, so the first screen needs the first ones sooner. */
    uint64_t elapsed = ledger->now - ledger->began;
    account->status_due = ledger->now + (elapsed < STATUS_INTERVAL ? elapsed / 2 : STATUS_INTERVAL);
}

static void follow(struct account *account, struct ledger *ledger, const struct capture_slot *slot)
{
    if (account->is_open && slot->since != account->open_since)
        close_wait(account, ledger, slot);
    if (account->tid && account->tid != slot->tid) /* by an exec */
        write_entry(account, ledger,
                    (struct entry){
                        .type = RING_RECORD_STATUS, .activity = CAPTURE_GONE, .time = ledger->now});
    account->tid = slot->tid;
    memcpy(account->name, slot->name, sizeof(account->name));
}

void account_share_sample(struct account *account, struct ledger *ledger,
                          const struct capture_slot *slot, const struct stack_sample *stack,
                          uint64_t most)
{
    uint64_t since = account->owed_since[CAPTURE_RUNNABLE];
    uint64_t debt = owed(account, slot, CAPTURE_RUNNABLE, ledger->now);
    if (!debt || account->is_open ||
        (debt < QUEUEING_PAID_FROM && (!since || ledger->now - since < MISSED_AFTER / 4)))
        return;
    keep_stack(account, stack);
    account->is_read = false;
    most = most + QUEUEING_PAID_FROM > debt / 8 ? most + QUEUEING_PAID_FROM : debt / 8;
    pay_part(account, ledger, slot, CAPTURE_RUNNABLE, true, debt < most ? debt : most);
}

bool account_update(struct account *account, struct ledger *ledger, const struct capture_slot *live,
                    const struct capture_slot *slot)
{
    follow(account, ledger, slot);
    bool is_due = ledger->now >= account->status_due;
    bool has_stack = slot->activity != CAPTURE_RUNNING && (!account->is_open || is_due) &&
                     read_stack(account, ledger, live, slot);
    if (has_stack && account->is_open) {
        account_restate(account, ledger);
    } else if (has_stack) {
        if (ledger->now - ledger->last_tick > STALLED_AFTER)
            pay_for_unseen(account, ledger, slot);
        pay(account, ledger, slot, slot->tally, true);
        if (slot->lacks) /* it is never caught between a wait and its CPU */
            pay(account, ledger, slot, CAPTURE_WOKEN_TALLY, true);
        if (began_before_us(slot) || time_in_activity(slot, ledger->now) >= CAPTURE_LONG_WAIT) {
            pay(account, ledger, slot, CAPTURE_RUNNING, false);
            open_wait(account, ledger, slot);
        }
    }

    bool is_in_debt = pay_overdue(account, ledger, slot);
    bool stack_is_coming = !has_stack && ledger->has_unread && slot->activity != CAPTURE_RUNNING;
    if (!account->is_open && is_due && !stack_is_coming)
        write_status(account, ledger, slot, has_stack);
    return account->status_due == UINT64_MAX && !is_in_debt;
}

void account_settle(struct account *account, struct ledger *ledger, const struct capture_slot *slot)
{
    follow(account, ledger, slot);
    for (unsigned tally = 0; tally < CAPTURE_TALLIES; tally++)
        pay(account, ledger, slot, tally, false);
    if (slot->activity == CAPTURE_GONE)
        write_status(account, ledger, slot, false);
}

void account_hand_over(struct account *account, struct ledger *ledger,
                       const struct capture_slot *slot, struct process *successor)
{
    account_settle(account, ledger, slot);
    write_entry(
        account, ledger,
        (struct entry){.type = RING_RECORD_STATUS, .activity = CAPTURE_GONE, .time = ledger->now});
    account->process->holders--;
    account->process = successor;
    successor->holders++;
    ledger->open_waits -= account->is_open;
    account->is_read = account->is_open = false;
    account->status_due = 0;
}
