// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Sends a sample to the agent, with a copy of the used part of the thread's stack. */
#pragma once

#include "capture.h"
#include "kernel.h"

/* A stack pointer further than this below the thread's own stack top is on some other stack: a
 * signal stack or a fibre's. Of that we copy what is mapped, up to a limit. */
#define STACK_DEPTH_PLAUSIBLE (256 << 20)
#define FOREIGN_STACK_COPY (60 << 10)

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps");

const volatile __u64 wake_at_bytes; /* below this the agent comes on its own timer */
__u64 dropped;

/* Chooses what to copy. Returns whether it is known to be the thread's own stack. */
static __always_inline bool measure_stack(struct capture_sample *sample, __u64 main_top)
{
    __u64 start = sample->registers[STACK_POINTER] - RED_ZONE;
    __u64 to_main = main_top - start, to_thread = sample->thread_pointer - start;
    __u64 depth = to_main < to_thread ? to_main : to_thread;
    sample->stack_address = start;
    if (depth > STACK_DEPTH_PLAUSIBLE) {
        sample->stack_size = FOREIGN_STACK_COPY;
        return false;
    }
    if (depth == to_main && depth <= CAPTURE_STACK_MAX)
        sample->flags |= CAPTURE_MAIN_STACK;
    sample->stack_size = depth < CAPTURE_STACK_MAX ? depth : CAPTURE_STACK_MAX;
    return true;
}

/* One page that is not resident fails a whole read, and large frames leave pages untouched. Such
 * pages read as zeros. On a foreign stack the first one may be the end, so we stop there. */
static __always_inline __u32 copy_pages(__u8 *pages, __u32 capacity, __u64 address, __u32 size,
                                        bool is_own_stack)
{
    __u32 skew = address % CAPTURE_PAGE;
    for (__u32 at = 0; at <= capacity && at < skew + size; at += CAPTURE_PAGE) {
        bool failed = bpf_probe_read_user(pages + at, CAPTURE_PAGE, (void *)address - skew + at);
        if (failed && at && !is_own_stack)
            return at - skew;
    }
    return size;
}

static __always_inline int submit_sized(const struct capture_sample *sample, __u64 head_size,
                                        bool is_own_stack, __u32 head_capacity,
                                        __u32 stack_capacity)
{
    if (!sample)
        return 0;
    __u64 address = sample->stack_address, size = sample->stack_size;
    pin_value(size);
    if (head_size > head_capacity || size > stack_capacity)
        return 0;
    struct capture_sample *record =
        bpf_ringbuf_reserve(&samples, head_capacity + stack_capacity + CAPTURE_PAGE, 0);
    if (!record) {
        __sync_fetch_and_add(&dropped, 1);
        return 1;
    }
    bpf_probe_read_kernel(record, head_size, sample);

    /* The copy keeps its offset within a page, so that both ways of making it agree. */
    __u8 *pages = (__u8 *)record + head_capacity;
    __u64 skew = address % CAPTURE_PAGE;
    record->stack_offset = head_capacity + skew;
    if (bpf_probe_read_user(pages + skew, size, (void *)address))
        record->stack_size = copy_pages(pages, stack_capacity, address, size, is_own_stack);

    bool filling = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) > wake_at_bytes;
    bpf_ringbuf_submit(record, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
    return 1;
}

/* A reservation's size must be a constant. Each class declines what does not fit it. */
#define SIZE_CLASS(name, head_capacity, stack_capacity)                                            \
    VERIFIED_ONCE int name(const struct capture_sample *sample, __u64 head_size, int is_own_stack) \
    {                                                                                              \
        return submit_sized(sample, head_size, is_own_stack, head_capacity, stack_capacity);       \
    }

SIZE_CLASS(submit_small, 4 << 10, 8 << 10)
SIZE_CLASS(submit_medium, 4 << 10, 20 << 10)
SIZE_CLASS(submit_large, 8 << 10, 36 << 10)
SIZE_CLASS(submit_huge, sizeof(struct capture_sample), 96 << 10)
SIZE_CLASS(submit_largest, sizeof(struct capture_sample), CAPTURE_STACK_MAX)

static __always_inline void submit(const struct capture_sample *sample, bool is_own_stack)
{
    __u64 frames =
        sample->python_count > sample->anchor_count ? sample->python_count : sample->anchor_count;
    __u64 size =
        __builtin_offsetof(struct capture_sample, python) + frames * sizeof(sample->python[0]);
    if (!submit_small(sample, size, is_own_stack) && !submit_medium(sample, size, is_own_stack) &&
        !submit_large(sample, size, is_own_stack) && !submit_huge(sample, size, is_own_stack))
        submit_largest(sample, size, is_own_stack);
}
