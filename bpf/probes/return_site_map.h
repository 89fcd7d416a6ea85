// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Which return sites have a probe. A call's end is seen by a plain probe on the instruction that it
 * returns to. The kernel's return probes are never used: they replace the return address, which
 * stops an exception or a cancelled thread from unwinding.
 *
 * We learn a site from the first call that returns there, and ask the agent for it. Calls that
 * begin before it has answered are counted, but not timed. */
#pragma once

#include "state.h"

#define STRAYS_MAX 256 /* in a period */

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, PROBE_RETURN_SITES);
    __type(key, struct probe_return_site);
    __type(value, struct probe_return_state);
} return_sites SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_QUEUE);
    __uint(max_entries, PROBE_RETURN_SITES);
    __type(value, struct probe_request);
} requests SEC(".maps");

static __always_inline struct probe_return_site site_of(__u32 process_index, __u32 function,
                                                        __u64 address)
{
    const struct process_control *process = process_at(process_index);
    return (struct probe_return_site){address, process->serial, process->return_epoch, function};
}

static __always_inline void ask_agent(struct probe_return_site site, bool is_crowded)
{
    bpf_map_push_elem(&requests, &(struct probe_request){site, is_crowded}, BPF_EXIST);
    nudge_agent();
}

/* Whether the site has had its probe since `time`. A window has those that were known before it. */
VERIFIED_ONCE int return_is_probed(__u32 process_index, __u32 function, __u64 address, __u64 time)
{
    struct probe_return_site site = site_of(process_index, function, address);
    const struct probe_return_state *state = bpf_map_lookup_elem(&return_sites, &site);
    if (state)
        return state->probed_since && state->probed_since < time;
    if (!bpf_map_update_elem(&return_sites, &site, &(struct probe_return_state){0}, BPF_NOEXIST))
        ask_agent(site, false);
    return false;
}

/* A call that is under way when its site is given up will never be seen to end. */
VERIFIED_ONCE int return_is_given_up(__u32 process_index, __u32 function, __u64 address)
{
    struct probe_return_site site = site_of(process_index, function, address);
    const struct probe_return_state *state = bpf_map_lookup_elem(&return_sites, &site);
    return !state || !state->probed_since;
}

/* Other code may pass a site too: it may be a loop's head, or libffi's for every function. */
VERIFIED_ONCE int count_stray(__u32 process_index, __u32 function, __u64 address, __u64 now)
{
    struct probe_return_site site = site_of(process_index, function, address);
    struct probe_return_state *state = bpf_map_lookup_elem(&return_sites, &site);
    if (!state || !state->probed_since)
        return 0;
    if (state->period != (__u32)(now >> PERIOD_SHIFT)) {
        state->period = now >> PERIOD_SHIFT;
        state->strays = 0;
    }
    if (++state->strays >= STRAYS_MAX) {
        state->probed_since = 0;
        ask_agent(site, true);
    }
    return 0;
}
