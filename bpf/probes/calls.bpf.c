// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Counts and times the calls of probed functions, and takes the stacks of a weighted sample of
 * them. This is an object of its own, which only a job with something to probe has loaded. */
#include "sample.h"

#include "kernels.h"
#include "operands.h"

/* A call's stack is taken with a chance of STACKS_FREE in its number within the epoch, plus its
 * length in units of STACK_PER_TIME. So rare calls and long ones all have theirs. */
#define EPOCH_SHIFT 28
#define STACKS_FREE 12
#define STACK_PER_TIME 2000000
#define NUDGE_EVERY 1024 /* calls in an epoch, so that the agent can step in early */

static __always_inline struct caller *current_caller(__u64 flags)
{
    return bpf_task_storage_get(&callers, bpf_get_current_task_btf(), NULL, flags);
}

/* The kernel notes the last instruction that it has had to single-step. */
static __always_inline bool is_stepped(const struct probe_call *call)
{
    __u8 *known = &control.is_stepped[call->key.function % PROBE_FUNCTIONS];
    struct task_struct *task = bpf_get_current_task_btf();
    if (!*known && BPF_CORE_READ(task, utask, vaddr) == call->address)
        *known = true;
    return *known;
}

/* Returns how many calls this one's stack stands for, or zero to leave it out. */
VERIFIED_ONCE __u64 draw_weight(struct caller *caller, const struct probe_call *call, __u64 now)
{
    if (!caller || !call)
        return 0;
    __auto_type recent = &caller->recent[call->key.function % PROBE_FUNCTIONS];
    if (recent->epoch != (__u32)(now >> EPOCH_SHIFT)) {
        recent->epoch = now >> EPOCH_SHIFT;
        recent->calls = 0;
    }
    __u64 number = ++recent->calls;
    if (number % NUDGE_EVERY == 0 && control.is_governed && !call->key.is_windowed) {
        control.bursts++;
        nudge_agent();
    }
    __u64 weight = call->tally.time >= STACK_PER_TIME
                       ? 0
                       : number * STACK_PER_TIME /
                             ((__u64)STACKS_FREE * STACK_PER_TIME + number * call->tally.time);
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
        call->tally.cost += bpf_ktime_get_ns() - sample->record.time;
    }
    __sync_fetch_and_add(&scratch->users, -1);
    return 0;
}

VERIFIED_ONCE int count_call(struct caller *caller, struct probe_call *call, __u32 flags, __u64 now)
{
    if (!caller || !call)
        return 0;
    bool needs_label = call->key.kernel && name_kernel(&call->key, now);
    call->weight = draw_weight(caller, call, now);
    if (call->weight || needs_label)
        take_stack(call, flags);
    tally_add(&call->key, &call->tally);
    if (call->tally.timed) {
        forget_shape(&call->key);
        call->key.direction = call->key.name = call->key.kernel = 0;
        call->key.bucket = bucket_of(call->tally.time) + 1;
        tally_add(&call->key, &call->tally);
    }
    return 0;
}

/* By the kernel's list. One of ours that is not on it returned while we were not attached. */
VERIFIED_ONCE int is_pending(__u64 slot)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct return_instance *pending = BPF_CORE_READ(task, utask, return_instances);
    for (int i = 0; i < 2 * OPEN_CALLS && pending; i++) {
        if (BPF_CORE_READ(pending, stack) == slot)
            return true;
        pending = BPF_CORE_READ(pending, next);
    }
    return false;
}

/* A tail call shares its caller's slot. So does a new call after a longjmp out of the last one. */
static __always_inline bool holds_trampoline(__u64 slot)
{
    struct task_struct *task = bpf_get_current_task_btf();
    return may_return_to(user_registers(task), slot,
                         BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr));
}

enum nesting {
    ALONE,
    WITHIN_ITSELF,
    WITHIN_DRIVER
};

VERIFIED_ONCE int nesting_within(struct open_call *outer, const struct open_call *inner)
{
    if (!outer || !inner)
        return ALONE;
    if (outer->slot < inner->slot || !holds_trampoline(outer->slot) || !is_pending(outer->slot)) {
        outer->slot = 0;
        return ALONE;
    }
    outer->start += control.costs.both[is_stepped(&inner->call)]; /* which is not its time */
    __u16 first = outer->call.key.function, second = inner->call.key.function;
    if (control.plans[first % PROBE_FUNCTIONS].is_driver &&
        control.plans[second % PROBE_FUNCTIONS].is_driver)
        return WITHIN_DRIVER;
    return first == second ? WITHIN_ITSELF : ALONE;
}

VERIFIED_ONCE int find_nesting(struct caller *caller)
{
    for (int i = 0; caller && i < OPEN_CALLS; i++) {
        int nesting =
            caller->open[i].slot ? nesting_within(&caller->open[i], &caller->entering) : ALONE;
        if (nesting)
            return nesting;
    }
    return ALONE;
}

VERIFIED_ONCE int await_return(struct caller *caller)
{
    for (int i = 0; caller && i < OPEN_CALLS; i++) {
        if (caller->open[i].slot)
            continue;
        caller->open[i] = caller->entering;
        if (caller->entering.window)
            __sync_fetch_and_add(&window_of(&caller->entering)->in_flight, 1);
        caller->open[i].start = bpf_ktime_get_ns();
        return true;
    }
    return false;
}

static __always_inline bool is_in_use(union probe_cookie cookie,
                                      const struct probe_process *process)
{
    if (cookie.is_windowed)
        return cookie.generation == control.window;
    return cookie.generation == process->generation &&
           !(process->is_windowed && control.is_windowed[cookie.function % PROBE_FUNCTIONS]);
}

/* For a trap that has cost the thread, though its call is not to be counted. */
static __always_inline int count_cost(struct probe_call *call, bool has_return)
{
    call->key.direction = PROBE_ONLY_COST;
    call->tally = (struct probe_tally){
        .cost = (has_return ? control.costs.both : control.costs.entry)[is_stepped(call)]};
    return tally_add(&call->key, &call->tally);
}

SEC("uprobe")
int on_call(struct pt_regs *regs)
{
    union probe_cookie cookie = {bpf_get_attach_cookie(regs)};
    const struct probe_process *process = &control.processes[cookie.process % PROBE_PROCESSES];
    const struct probe_plan *plan = &control.plans[cookie.function % PROBE_FUNCTIONS];
    struct task_struct *task = bpf_get_current_task_btf();
    if (pid_of(task) != process->pid) /* a child of vfork shares the memory that is probed */
        return 0;
    struct caller *caller = current_caller(BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!caller) {
        __sync_fetch_and_add(&control.missed, 1);
        return 0;
    }
    struct open_call *entering = &caller->entering;
    struct probe_call *call = &entering->call;
    __builtin_memset(entering, 0, sizeof(*entering));
    entering->slot = RETURN_SLOT_AT_ENTRY(regs);
    entering->window = cookie.is_windowed ? cookie.generation : 0;
    entering->process = cookie.process;
    entering->group = plan->group;
    call->address = PROGRAM_COUNTER(regs);
    call->key.serial = process->serial;
    call->key.tid = tid_of(task);
    call->key.is_windowed = cookie.is_windowed;
    call->key.function = cookie.function;
    if (!is_in_use(cookie, process)) {
        __sync_fetch_and_add(&window_of(entering)->idle_traps, 1);
        return count_cost(call, cookie.has_return);
    }
    int nesting = find_nesting(caller);
    if (nesting == WITHIN_DRIVER)
        return count_cost(call, cookie.has_return);

    arguments_read(regs, caller->operands);
    __builtin_memcpy(entering->naming, caller->operands, sizeof(entering->naming));
    read_operands(caller, plan);
    call->tally.calls = 1;
    if (cookie.has_return && nesting == ALONE && await_return(caller))
        return 0;
    call->tally.cost =
        (cookie.has_return ? control.costs.both : control.costs.entry)[is_stepped(call)];
    return count_call(caller, call, 0, bpf_ktime_get_ns());
}

static __always_inline int finish_call(struct caller *caller, struct open_call *open, __u32 result,
                                       __u64 now)
{
    struct probe_call *call = &open->call;
    const struct probe_plan *plan = &control.plans[call->key.function % PROBE_FUNCTIONS];
    bool stepped = is_stepped(call);
    __s64 time = now - open->start - control.costs.inside[stepped];
    open->slot = 0;
    call->tally.timed = 1;
    call->tally.time = call->tally.longest = time > 0 ? time : 0;
    call->tally.cost = control.costs.both[stepped];
    if (plan->is_driver && result) {
        call->tally.errors = 1;
        call->tally.bytes = 0;
    } else if (plan->naming) {
        learn_handle(open, plan->naming, now);
    }
    if (open->window && open->window != control.last_window)
        return 0; /* the agent has given up waiting for it */
    count_call(caller, call, CAPTURE_RETURNED, now);
    if (open->window && add_then_read(&window_of(open)->in_flight, -1) == 0 && !control.window)
        nudge_agent();
    return 0;
}

/* OPEN_CALLS if there is none. */
VERIFIED_ONCE __u64 find_open_call(const struct caller *caller, __u64 slot, __u32 function)
{
    for (int i = 0; caller && i < OPEN_CALLS; i++)
        if (caller->open[i].slot == slot && caller->open[i].call.key.function == function)
            return i;
    return OPEN_CALLS;
}

/* It may run more than once for a return, since any link to the function will do. */
SEC("uprobe")
int on_return(struct pt_regs *regs)
{
    __u64 now = bpf_ktime_get_ns();
    union probe_cookie cookie = {bpf_get_attach_cookie(regs)};
    struct caller *caller = current_caller(0);
    __u64 index = find_open_call(caller, RETURN_SLOT_AT_RETURN(regs), cookie.function);
    pin_value(index);
    return caller && index < OPEN_CALLS
               ? finish_call(caller, &caller->open[index], RETURN_VALUE(regs), now)
               : 0;
}
