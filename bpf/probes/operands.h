// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Reads a call's bytes, direction, stream and launch geometry, as its function's plan says. */
#pragma once

#include "state.h"

enum memory_type {
    MEMORY_HOST = 1,
    MEMORY_UNIFIED = 4
}; /* of CUmemorytype; the rest are the device's */
enum direction {
    HOST_TO_HOST = 1,
    DIRECTION_UNIFIED = 5
}; /* of enum ring_direction */

/* Zero for none. */
VERIFIED_ONCE __u64 operand_at(struct caller *caller, __u32 offset, __u32 size)
{
    if (!caller || !size)
        return 0;
    __u64 word = caller->operands[offset / 8 % (PROBE_OPERANDS_SIZE / 8)];
    return size == 8 ? word : (__u32)(word >> 8 * (offset % 8));
}

static __always_inline __u64 operand(struct caller *caller, struct probe_operand which)
{
    return which.size ? operand_at(caller, which.offset, which.size) : 0;
}

static __always_inline __u16 direction_between(__u64 from, __u64 to)
{
    if (from == MEMORY_UNIFIED || to == MEMORY_UNIFIED)
        return DIRECTION_UNIFIED;
    return HOST_TO_HOST + 2 * (from != MEMORY_HOST) + (to != MEMORY_HOST);
}

/* The arguments have been read. */
VERIFIED_ONCE int read_operands(struct caller *caller, const struct probe_plan *plan)
{
    if (!caller || !plan)
        return 0;
    struct probe_call *call = &caller->entering.call;
    if (plan->struct_size &&
        bpf_probe_read_user(caller->operands + PROBE_ARGUMENTS, plan->struct_size % 256,
                            (void *)operand(caller, plan->pointer)))
        return 0;
    __u64 bytes = plan->unit;
    for (int i = 0; i < 3 && plan->factors[i].size; i++)
        bytes *= operand(caller, plan->factors[i]);
    call->stats.bytes = bytes;
    call->key.direction =
        plan->from.size ? direction_between(operand(caller, plan->from), operand(caller, plan->to))
                        : plan->direction;
    call->key.stream = operand(caller, plan->stream);
    call->key.kernel = operand(caller, plan->kernel);
    for (int i = 0; i < 3 && plan->geometry.size; i++) {
        call->key.grid[i] = operand_at(caller, plan->geometry.offset + i * plan->stride, 4);
        call->key.block[i] = operand_at(caller, plan->geometry.offset + (3 + i) * plan->stride, 4);
    }
    return 0;
}
