// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* What the probes keep: the agent's orders, each thread's calls under way, and the tallies. */
#pragma once

#include "shared.h"

#define OPEN_CALLS CAPTURE_RETURN_PROBES
#define BUCKET_BITS 4

struct probe_control control;

struct open_call {
    __u64 slot; /* of its return address; zero for a free entry */
    __u64 start;
    __u32 window;
    __u16 process, group;
    __u64 naming[3]; /* its first arguments */
    struct probe_call call;
};

struct caller {
    struct open_call open[OPEN_CALLS];
    struct open_call entering;
    struct {
        __u32 epoch, calls;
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
    __uint(max_entries, PROBE_TALLIES);
    __type(key, struct probe_key);
    __type(value, struct probe_tally);
} tallies_0 SEC(".maps"), tallies_1 SEC(".maps");

static __always_inline void forget_shape(struct probe_key *key)
{
    __builtin_memset(&key->stream, 0, sizeof(*key) - __builtin_offsetof(struct probe_key, stream));
}

VERIFIED_ONCE int tally_add(const struct probe_key *whole_key, const struct probe_tally *part)
{
    static struct probe_tally nothing;
    if (!whole_key || !part)
        return 0;
    struct probe_key key = *whole_key; /* older kernels take no key from an argument */
    __u32 side = control.side & 1;
    void *map = side ? (void *)&tallies_1 : (void *)&tallies_0;
    struct probe_tally *sum = bpf_map_lookup_elem(map, &key);
    if (!sum) {
        /* Ever new shapes must not crowd out the counts themselves. */
        if (add_then_read(&control.entries[side], 1) > PROBE_TALLIES / 2)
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

static __always_inline struct probe_window *window_of(const struct open_call *open)
{
    return &control.processes[open->process % PROBE_PROCESSES].windows[open->group % PROBE_GROUPS];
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
