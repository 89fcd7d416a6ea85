// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Sends a sample to the agent, with a copy of the used part of the thread's stack. */
#pragma once

#include "shared.h"

__u64 dropped;

/* One page that is not resident fails a whole read, and large frames leave pages untouched. Such
 * pages read as zeros. On a foreign stack the first one may be the end, so we stop there. */
static __always_inline void copy_pages(struct capture_sample *record, __u8 *pages, __u32 capacity)
{
    __u64 address = record->stack_address, skew = address % CAPTURE_PAGE,
          end = skew + record->stack_size;
    for (__u64 at = 0; at <= capacity && at < end; at += CAPTURE_PAGE) {
        if (!bpf_probe_read_user(pages + at, CAPTURE_PAGE, (void *)address - skew + at) || !at)
            continue;
        if (!(record->flags & CAPTURE_OWN_STACK)) {
            record->stack_size = at - skew;
            return;
        }
        record->flags |= CAPTURE_STACK_HOLES;
    }
}

static __always_inline int submit_sized(const struct capture_sample *sample, __u64 head_size,
                                        __u32 head_capacity, __u32 stack_capacity)
{
    if (!sample)
        return 0;
    __u64 address = sample->stack_address, size = sample->stack_size;
    pin_value(size);
    if (head_size > head_capacity || size > stack_capacity)
        return 0;
    struct capture_sample *record =
        bpf_ringbuf_reserve(&records, head_capacity + stack_capacity + CAPTURE_PAGE, 0);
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
        copy_pages(record, pages, stack_capacity);
    record->cost = bpf_ktime_get_ns() - record->record.time;

    send_record(record);
    return 1;
}

/* A reservation's size must be a constant. Each class declines what does not fit it. */
#define SIZE_CLASS(name, head_capacity, stack_capacity)                          \
    VERIFIED_ONCE int name(const struct capture_sample *sample, __u64 head_size) \
    {                                                                            \
        return submit_sized(sample, head_size, head_capacity, stack_capacity);   \
    }

SIZE_CLASS(submit_small, 4 << 10, 8 << 10)
SIZE_CLASS(submit_medium, 4 << 10, 20 << 10)
SIZE_CLASS(submit_large, 8 << 10, 36 << 10)
SIZE_CLASS(submit_huge, sizeof(struct capture_sample), 96 << 10)
SIZE_CLASS(submit_largest, sizeof(struct capture_sample), CAPTURE_STACK_MAX)

static __always_inline void submit(const struct capture_sample *sample)
{
    __u64 frames =
        sample->python_count > sample->anchor_count ? sample->python_count : sample->anchor_count;
    __u64 size =
        __builtin_offsetof(struct capture_sample, python) + frames * sizeof(sample->python[0]);
    if (!submit_small(sample, size) && !submit_medium(sample, size) &&
        !submit_large(sample, size) && !submit_huge(sample, size))
        submit_largest(sample, size);
}
