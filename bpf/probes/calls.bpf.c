// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Counts and times the calls of probed functions, and takes the stacks of a weighted sample of
 * them. This is an object of its own, which only a job with something to probe has loaded.
 *
 * A call is counted as it begins, since it may never end, or end by an exception or a longjmp. If
 * the place that it returns to has a probe, its time, result and stack are added there. */
#include "sample.h"

#include "gpu_kernels.h"
#include "operands.h"
#include "return_site_map.h"
#include "trap_clock.h"

/* A call's stack is taken with a chance of STACKS_FREE in its number within the period, plus its
 * length in units of STACK_PER_TIME. So rare calls and long ones all have theirs. */
#define STACKS_FREE 12
#define STACK_PER_TIME 2000000
#define NUDGE_EVERY 256 /* calls in a period, so that the agent can step in early */

/* Returns how many calls this one's stack stands for, or zero to leave it out. */
VERIFIED_ONCE __u64 draw_weight(struct caller *caller, const struct probe_call *call, __u64 now)
{
    if (!caller || !call)
        return 0;
    __auto_type recent = &caller->recent[call->key.function % PROBE_FUNCTIONS];
    if (recent->period != (__u32)(now >> PERIOD_SHIFT)) {
        recent->period = now >> PERIOD_SHIFT;
        recent->calls = 0;
    }
    __u64 number = ++recent->calls;
    if (number % NUDGE_EVERY == 0 && control.is_limited && !call->key.is_windowed) {
        control.bursts++;
        nudge_agent();
    }
    __u64 weight = call->stats.time >= STACK_PER_TIME
                       ? 0
                       : number * STACK_PER_TIME /
                             ((__u64)STACKS_FREE * STACK_PER_TIME + number * call->stats.time);
    return weight <= 1 ? 1 : bpf_get_prandom_u32() % weight ? 0 : weight;
}

VERIFIED_ONCE int take_stack(struct probe_call *call, __u32 flags)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct capture_target *target = target_of(task);
    __u32 zero = 0;
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &zero);
    if (!call || !target || !scratch)
        return 0;
    if (add_then_read(&scratch->users, 1) == 1) {
        struct capture_sample *sample = &scratch->sample;
        sample_begin(sample, task, CAPTURE_CALL);
        sample->flags = flags;
        sample->call = *call;
        capture_user(scratch, task, target);
        submit(sample);
    }
    __sync_fetch_and_add(&scratch->users, -1);
    return 0;
}

/* Once for each call: at its return if it is timed, and else as it begins. It is inlined since
 * calls nest at most eight deep, and reading Python frames takes the rest. */
static __always_inline int consider_stack(struct caller *caller, struct open_call *open,
                                          __u32 flags)
{
    open->call.weight = draw_weight(caller, &open->call, caller->clock.began);
    return open->call.weight || open->needs_label ? take_stack(&open->call, flags) : 0;
}

/* Whether the probe at its return site has been there ever since the call began. */
static __always_inline bool return_is_awaited(const struct open_call *open,
                                              const struct process_control *process)
{
    __u32 function = open->call.key.function;
    if (!open->is_timed || open->return_epoch != process->return_epoch)
        return false;
    if (open->window_start)
        return open->window_start == process->window.start &&
               process->window.is_attached[plan_of(function)->group % PROBE_GROUPS];
    return is_steady(process, function) &&
           open->entered > control.changed_at[function % PROBE_FUNCTIONS];
}

static __always_inline void close_call(struct open_call *open, struct process_control *process)
{
    __s32 *in_flight =
        &process->window.in_flight[plan_of(open->call.key.function)->group % PROBE_GROUPS];
    open->slot = 0;
    if (open->is_timed && open->window_start && open->window_start == process->window.start &&
        add_then_read(in_flight, -1) == 0 && !process->window.threads)
        nudge_agent();
}

enum nesting {
    ALONE,
    WITHIN_ITSELF,
    WITHIN_DRIVER
};

/* Closes `outer` if it proves to be over. A tail call shares its caller's slot. */
VERIFIED_ONCE int nesting_within(struct open_call *outer, const struct open_call *inner,
                                 __u32 process_index)
{
    if (!outer || !inner || !outer->slot)
        return ALONE;
    struct process_control *process = process_at(process_index);
    __u16 first = outer->call.key.function, second = inner->call.key.function;
    bool is_awaited = return_is_awaited(outer, process) &&
                      !return_is_given_up(process_index, first, outer->return_address);
    bool is_tail_call = is_awaited && outer->slot == inner->slot && first != second &&
                        outer->return_address == inner->return_address;
    bool is_above = outer->slot > inner->slot && may_return_to(outer->slot, outer->return_address);
    bool is_from_driver = inner->return_address >= process->driver_start &&
                          inner->return_address < process->driver_end;
    if (plan_of(first)->is_driver && plan_of(second)->is_driver &&
        (is_tail_call || (is_above && is_from_driver)))
        return WITHIN_DRIVER;
    if (is_awaited && (is_tail_call || is_above))
        return first == second ? WITHIN_ITSELF : ALONE;
    close_call(outer, process);
    return ALONE;
}

VERIFIED_ONCE int find_nesting(struct caller *caller, __u32 process_index)
{
    for (int i = 0; caller && i < OPEN_CALLS; i++) {
        int nesting = nesting_within(&caller->open[i], &caller->entering, process_index);
        if (nesting)
            return nesting;
    }
    return ALONE;
}

/* Returns false if there is no room. */
VERIFIED_ONCE int keep_open(struct caller *caller)
{
    for (int i = 0; caller && i < OPEN_CALLS; i++) {
        if (!caller->open[i].slot) {
            caller->open[i] = caller->entering;
            return true;
        }
    }
    return false;
}

/* For a trap that has cost the thread, though it counts no call. */
VERIFIED_ONCE int count_cost(struct caller *caller, __u64 cookie_bits)
{
    union probe_cookie cookie = {cookie_bits};
    if (!caller)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct probe_key key = {.serial = process_at(cookie.process)->serial,
                            .tid = tid_of(task),
                            .is_windowed = cookie.is_windowed,
                            .function = cookie.function,
                            .direction = PROBE_ONLY_COST};
    return stats_add(&key, &(struct probe_stats){.cost = trap_clock_take_cost(&caller->clock)});
}

/* The arguments have been read. */
VERIFIED_ONCE int begin_call(struct caller *caller, __u32 process_index, __u32 may_be_timed)
{
    if (!caller)
        return 0;
    struct process_control *process = process_at(process_index);
    struct open_call *open = &caller->entering;
    struct probe_call *call = &open->call;
    const struct probe_plan *plan = plan_of(call->key.function);
    __u64 now = caller->clock.began;
    if (plan->naming == PROBE_UNLOADS)
        forget_module(call->key.serial, caller->operands[0], now);
    else if (plan->naming)
        open->naming = (struct naming){.kind = plan->naming,
                                       .place = caller->operands[0],
                                       .owner = caller->operands[1],
                                       .text = caller->operands[2]};
    read_operands(caller, plan);
    open->needs_label = call->key.kernel && name_kernel(&call->key, now);
    call->stats.calls = 1;
    open->is_timed = may_be_timed && plan->is_timed &&
                     (!open->window_start || control.window_is_timed) &&
                     return_is_probed(process_index, call->key.function, open->return_address,
                                      open->window_start ? open->window_start : now);
    if ((open->is_timed || plan->is_driver) && !keep_open(caller))
        open->is_timed = false;
    if (open->is_timed && open->window_start)
        __sync_fetch_and_add(&process->window.in_flight[plan->group % PROBE_GROUPS], 1);
    if (!open->is_timed && open->naming.kind)
        await_handle(caller, now);
    /* Where its result will be seen, a call has bytes only if it succeeds. */
    return stats_add(&call->key,
                     &(struct probe_stats){.calls = 1,
                                           .bytes = open->is_timed ? 0 : call->stats.bytes,
                                           .cost = trap_clock_take_cost(&caller->clock)});
}

/* NULL for a child of vfork, which shares the memory that is probed. */
static __always_inline struct caller *current_caller(union probe_cookie cookie)
{
    struct task_struct *task = bpf_get_current_task_btf();
    if (pid_of(task) != process_at(cookie.process)->pid)
        return NULL;
    struct caller *caller =
        bpf_task_storage_get(&callers, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!caller)
        __sync_fetch_and_add(&control.missed, 1);
    return caller;
}

SEC("uprobe")
int on_call(struct pt_regs *regs)
{
    __u64 now = bpf_ktime_get_ns();
    union probe_cookie cookie = {bpf_get_attach_cookie(regs)};
    struct caller *caller = current_caller(cookie);
    if (!caller)
        return 0;
    const struct process_control *process = process_at(cookie.process);
    trap_begin(&caller->clock, cookie.bits, PROGRAM_COUNTER(regs), now);
    bool is_in_use =
        cookie.is_windowed
            ? cookie.generation == control.window && is_in_window(&caller->clock, cookie.process)
            : cookie.generation == process->generation && is_steady(process, cookie.function);
    struct open_call *entering = &caller->entering;
    __builtin_memset(entering, 0, sizeof(*entering));
    entering->slot = RETURN_SLOT_AT_ENTRY(regs);
    entering->return_address = return_address_at_entry(regs);
    entering->entered = now;
    entering->start = trap_clock_time(&caller->clock);
    entering->window_start = cookie.is_windowed ? caller->clock.window_start : 0;
    entering->return_epoch = process->return_epoch;
    entering->call.address = PROGRAM_COUNTER(regs);
    entering->call.key.serial = process->serial;
    entering->call.key.tid = tid_of(bpf_get_current_task_btf());
    entering->call.key.is_windowed = cookie.is_windowed;
    entering->call.key.function = cookie.function;
    int nesting = is_in_use ? find_nesting(caller, cookie.process) : ALONE;
    if (!is_in_use || nesting == WITHIN_DRIVER) {
        count_cost(caller, cookie.bits);
        return trap_end(&caller->clock);
    }
    confirm_handle(caller, cookie.process, now);
    arguments_read(regs, caller->operands);
    begin_call(caller, cookie.process, nesting == ALONE);
    if (!entering->is_timed)
        consider_stack(caller, entering, 0);
    return trap_end(&caller->clock);
}

SEC("uprobe")
int on_cost_site(struct pt_regs *regs)
{
    __u64 now = bpf_ktime_get_ns();
    union probe_cookie cookie = {bpf_get_attach_cookie(regs)};
    struct caller *caller = current_caller(cookie);
    if (!caller)
        return 0;
    /* Other code may come here too. */
    bool is_expected = caller->clock.cost_site == COST_SITE_OF(PROGRAM_COUNTER(regs));
    if (trap_begin(&caller->clock, cookie.bits, PROGRAM_COUNTER(regs), now) && !is_expected) {
        is_in_window(&caller->clock, cookie.process);
        count_cost(caller, cookie.bits);
    }
    return trap_end(&caller->clock);
}

/* Returns whether this trap is the call's end. */
VERIFIED_ONCE int end_call(struct caller *caller, struct open_call *open, __u32 process_index,
                           __u64 slot, __u32 result)
{
    if (!caller || !open || open->slot != slot || open->return_address != caller->clock.address)
        return false;
    struct process_control *process = process_at(process_index);
    struct probe_call *call = &open->call;
    if (!return_is_awaited(open, process)) {
        close_call(open, process);
        return false;
    }
    __s64 time = trap_clock_time(&caller->clock) - open->start;
    call->stats.timed = 1;
    call->stats.time = call->stats.longest = time > 0 ? time : 0;
    if (plan_of(call->key.function)->is_driver && result) {
        call->stats.errors = 1;
        call->stats.bytes = 0;
    } else if (open->naming.kind) {
        learn_handle(&open->naming, call->key.serial, caller->clock.began);
    }
    consider_stack(caller, open, CAPTURE_RETURNED);
    call->stats.calls = 0;
    call->stats.cost = trap_clock_take_cost(&caller->clock);
    stats_add(&call->key, &call->stats);
    forget_shape(&call->key);
    call->key.direction = call->key.name = call->key.kernel = 0;
    call->key.bucket = bucket_of(call->stats.time) + 1;
    stats_add(&call->key, &call->stats);
    close_call(open, process);
    return true;
}

/* Whichever of the links at this address comes first ends the calls that return here. */
SEC("uprobe")
int on_return(struct pt_regs *regs)
{
    __u64 now = bpf_ktime_get_ns();
    union probe_cookie cookie = {bpf_get_attach_cookie(regs)};
    struct caller *caller = current_caller(cookie);
    if (!caller)
        return 0;
    if (trap_begin(&caller->clock, cookie.bits, PROGRAM_COUNTER(regs), now))
        caller->has_ended_call = false;
    if (caller->unconfirmed.return_address == PROGRAM_COUNTER(regs))
        confirm_handle(caller, cookie.process, now);
    for (int i = 0; i < OPEN_CALLS; i++)
        caller->has_ended_call |= end_call(caller, &caller->open[i], cookie.process,
                                           RETURN_SLOT_AT_RETURN(regs), RETURN_VALUE(regs));
    if (!caller->has_ended_call) {
        count_cost(caller, cookie.bits);
        if (cookie.is_windowed)
            is_in_window(&caller->clock, cookie.process);
        else if (control.is_limited && is_steady(process_at(cookie.process), cookie.function))
            count_stray(cookie.process, cookie.function, PROGRAM_COUNTER(regs), now);
    }
    return trap_end(&caller->clock);
}
