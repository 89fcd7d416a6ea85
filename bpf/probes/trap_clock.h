// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* A clock for each thread that stands still while the thread is in one of our traps.
 *
 * A trap takes a microsecond, or ten in a virtual machine if the kernel must single-step the
 * instruction, which is longer than many a call. Our program's part is timed. The rest is not
 * seen. The agent measures it on functions of its own, but on another core it can be half as much
 * again. So in a window a function has up to two more probes, at its *cost sites*: the next
 * instructions that the kernel can emulate. Almost nothing runs between them, so all that time
 * counts as lost, and the last such gap tells what an emulated trap costs this thread now.
 *
 * Latencies and windows are read off this clock: a window is a stretch of what the thread would
 * have done without probes, however much they slow it. */
#pragma once

#include "state.h"

#define WAKING_SHARE 256      /* of a window, at most, goes by before such a thread is back */
#define MEASURE_LASTS 1000000 /* nanoseconds */
#define OUTLIER 3             /* times the cost that the agent has measured */
#define CHARGE_MAX 200000     /* nanoseconds; a trap that took longer was preempted */

/* At a thread's first trap in a window. `cost` is that of its last one, `since` which it has run.
 */
static __always_inline void enter_window(struct trap_clock *clock,
                                         const struct probe_window *window, __u64 now, __u64 cost,
                                         __u64 since)
{
    __u64 start = window->start, passed = now - start;
    __u64 own = since < passed ? since : passed;
    /* Attaching locks the process's memory, which puts a thread that traps meanwhile to sleep. */
    if (clock->began > window->opened && own > control.window_length / WAKING_SHARE)
        own = control.window_length / WAKING_SHARE;
    clock->window_start = start;
    clock->lost_before_window = clock->lost + cost - (passed - own);
    clock->is_in_window = false;
}

/* The part of the latest trap that lies in the time `between` it and this one. */
static __always_inline __u64 unseen_cost(struct trap_clock *clock, __u64 between, __u64 address)
{
    /* The kernel notes the last instruction that it has had to single-step. */
    struct task_struct *task = bpf_get_current_task_btf();
    bool has_landed = clock->cost_site && clock->cost_site == COST_SITE_OF(address);
    if (BPF_CORE_READ(task, utask, vaddr) == clock->address)
        return has_landed ? between : control.unseen_cost[TRAP_STEPPED];
    if (has_landed && between < (__u64)OUTLIER * control.unseen_cost[TRAP_EMULATED]) {
        clock->emulated_cost = clock->began - clock->measured_at < MEASURE_LASTS
                                   ? (3 * clock->emulated_cost + between + 2) / 4
                                   : between;
        clock->measured_at = clock->began;
    }
    if (has_landed)
        return between;
    return clock->began - clock->measured_at < MEASURE_LASTS ? clock->emulated_cost
                                                             : control.unseen_cost[TRAP_EMULATED];
}

/* Call it first. Returns false if another link has already brought us to this very trap. */
VERIFIED_ONCE int trap_begin(struct trap_clock *clock, __u64 cookie_bits, __u64 address, __u64 now)
{
    union probe_cookie cookie = {cookie_bits};
    if (!clock)
        return false;
    __u64 between = now - clock->ended;
    if (address == clock->address && between < control.unseen_cost[TRAP_EMULATED] / 2)
        return false;
    if (!cookie.process)
        control.calibration = between;
    __u64 unseen = unseen_cost(clock, between, address);
    unseen = unseen < between ? unseen : between;
    __u64 cost = clock->began ? clock->ended - clock->began + unseen : 0;
    struct process_control *process = process_at(cookie.process);
    if (process->window.start != clock->window_start && now > process->window.start)
        enter_window(clock, &process->window, now, cost, between - unseen);
    clock->lost += cost;
    cost = cost < CHARGE_MAX ? cost : CHARGE_MAX;
    clock->unpaid += cost;
    __sync_fetch_and_add(&process->cost, cost);
    clock->began = now;
    clock->address = address;
    clock->cost_site = cookie.cost_site;
    return true;
}

/* Call it last. */
static __always_inline int trap_end(struct trap_clock *clock)
{
    clock->ended = bpf_ktime_get_ns();
    return 0;
}

/* As of the start of the latest trap. */
static __always_inline __u64 trap_clock_time(const struct trap_clock *clock)
{
    return clock->began - clock->lost;
}

static __always_inline __u64 trap_clock_take_cost(struct trap_clock *clock)
{
    __u64 cost = clock->unpaid;
    clock->unpaid = 0;
    return cost;
}

/* Returns whether the thread is in its process's window, and tells the agent when that will end. */
VERIFIED_ONCE int is_in_window(struct trap_clock *clock, __u32 process_index)
{
    struct probe_window *window = &process_at(process_index)->window;
    if (!clock || !window->start || window->start != clock->window_start)
        return false;
    __s64 left = window->start + control.window_length + (clock->lost - clock->lost_before_window) -
                 clock->began;
    if (left > 0 && clock->began + left > window->ends)
        window->ends = clock->began + left;
    if (left > 0 && !clock->is_in_window)
        __sync_fetch_and_add(&window->threads, 1);
    if (left <= 0 && clock->is_in_window && add_then_read(&window->threads, -1) == 0)
        nudge_agent();
    clock->is_in_window = left > 0;
    return left > 0;
}
