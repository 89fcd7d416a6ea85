// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What the probes keep: the agent's orders, each thread's calls under way, and statistics. */
#pragma once

#include "shared.h"

#define OPEN_CALLS 6
#define BUCKET_BITS 4
#define PERIOD_SHIFT                                                            \
    28 /* calls and traps are counted in periods of about a quarter of a second \
        */

struct probe_control control;

/* A call that hands out a kernel's handle. */
struct naming {
    __u64 kind;  /* enum probe_naming */
    __u64 place; /* where it puts the handle */
    __u64 owner; /* the module, the library or the kernel that it comes from */
    __u64 text;  /* the address of the name */
    /* Only for a call whose return we shall not see: */
    __u64 name, old_value, return_address, doubt;
};

struct open_call {
    __u64 slot; /* of its return address; zero for a free entry */
    __u64 return_address;
    __u64 entered;      /* by the machine's clock */
    __u64 start;        /* by the thread's own */
    __u64 window_start; /* zero under a steady probe */
    __u32 return_epoch;
    __u32 is_timed, needs_label;
    struct naming naming;
    struct probe_call call;
};

/* See trap_clock.h. */
struct trap_clock {
    __u64 began, ended, address, cost_site; /* of the latest trap */
    __u64 emulated_cost, measured_at;
    __u64 lost;   /* to the traps before that one */
    __u64 unpaid; /* of that, what is in no statistics yet */
    __u64 window_start, lost_before_window;
    __u64 is_in_window;
};

struct caller {
    struct trap_clock clock;
    struct open_call open[OPEN_CALLS];
    struct open_call entering;
    struct naming unconfirmed;
    __u64 has_ended_call; /* in the latest trap */
    struct {
        __u32 period, calls;
    } recent[PROBE_FUNCTIONS];
    __u64 operands[PROBE_OPERANDS_SIZE / 8];
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct caller);
} callers SEC(".maps");

/* The agent empties one while the other fills. Keys hold the thread, so an entry has one writer. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, PROBE_STATS_MAX);
    __type(key, struct probe_key);
    __type(value, struct probe_stats);
} stats_0 SEC(".maps"), stats_1 SEC(".maps");

static __always_inline void forget_shape(struct probe_key *key)
{
    __builtin_memset(&key->stream, 0, sizeof(*key) - __builtin_offsetof(struct probe_key, stream));
}

VERIFIED_ONCE int stats_add(const struct probe_key *whole_key, const struct probe_stats *part)
{
    static struct probe_stats nothing;
    if (!whole_key || !part)
        return 0;
    struct probe_key key = *whole_key; /* older kernels take no key from an argument */
    __u32 side = control.side & 1;
    void *map = side ? (void *)&stats_1 : (void *)&stats_0;
    struct probe_stats *sum = bpf_map_lookup_elem(map, &key);
    if (!sum) {
        /* Ever new shapes must not crowd out the counts themselves. */
        if (add_then_read(&control.entries[side], 1) > PROBE_STATS_MAX / 2)
            forget_shape(&key);
        bpf_map_update_elem(map, &key, &nothing, BPF_NOEXIST);
        sum = bpf_map_lookup_elem(map, &key);
    }
    if (!sum) {
        __sync_fetch_and_add(&control.missed, key.bucket ? 0 : part->calls);
        return 0;
    }
    sum->calls += part->calls;
    sum->timed += part->timed;
    sum->errors += part->errors;
    sum->bytes += part->bytes;
    sum->time += part->time;
    sum->cost += part->cost;
    if (part->longest > sum->longest)
        sum->longest = part->longest;
    return 0;
}

static __always_inline struct process_control *process_at(__u32 index)
{
    return &control.processes[index % PROBE_PROCESSES];
}

static __always_inline const struct probe_plan *plan_of(__u32 function)
{
    return &control.plans[function % PROBE_FUNCTIONS];
}

static __always_inline bool is_steady(const struct process_control *process, __u32 function)
{
    return !process->is_windowed || !control.is_windowed[function % PROBE_FUNCTIONS];
}

/* The inverse of ring_bucket_floor. */
VERIFIED_ONCE __u32 bucket_of(__u64 time)
{
    __u32 shift = 0;
    for (__u32 step = 32; step; step /= 2)
        if (time >> (shift + step) >> BUCKET_BITS)
            shift += step;
    return (shift << BUCKET_BITS) + (time >> shift);
}
