// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Notes when a backward pass or an optimizer's step begins. It reads nothing of the kernel's, so
 * it loads without the kernel's types, in a fraction of the time that the other programs take. */
#include "capture_steps.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* Words of the registers as the kernel's ABI lays them out. The function that opens a region
 * returns an object, whose address takes the first argument's place only on x86-64. */
#ifdef BPF_FOR_arm64
#define REGION_NAME 0
#define STACK_POINTER 31
#else
#define REGION_NAME 13
#define STACK_POINTER 19
#endif

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct step_control controls[PROBE_PROCESSES];

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 256 << 10);
} hits SEC(".maps");

/* A std::string begins with the address of its characters, in both of libstdc++'s layouts. */
static __always_inline int begins_with(__u64 string, const __u64 *prefix)
{
    __u64 characters, words[2] = {0};
    bpf_probe_read_user(&characters, sizeof(characters), (void *)string);
    bpf_probe_read_user(words, STEP_NAME_PREFIX, (void *)characters);
    return words[0] == prefix[0] && words[1] == prefix[1];
}

SEC("uprobe")
int on_step_site(const __u64 *registers)
{
    union probe_cookie cookie = {.bits = bpf_get_attach_cookie((void *)registers)};
    struct step_control *control = &controls[cookie.process % PROBE_PROCESSES];
    __sync_fetch_and_add(&control->cost, control->trap_cost[cookie.function % STEP_SITES]);
    if (cookie.function == STEP_SITE_OPTIMIZER &&
        !begins_with(registers[REGION_NAME], control->name_prefix))
        return 0;
    struct step_hit hit = {bpf_ktime_get_ns(), registers[STACK_POINTER], cookie, control->lost};
    if (bpf_ringbuf_output(&hits, &hit, sizeof(hit), BPF_RB_NO_WAKEUP))
        __sync_fetch_and_add(&control->lost, 1);
    return 0;
}
