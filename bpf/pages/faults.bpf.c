// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Runs before each page fault of a thread that the agent has attached it to, and reports a few of
 * them. This is an object of its own, which only a job whose memory grows has loaded. */
#include "sample.h"

#include "capture_pages.h"

#define HEADER_SIZE 16

__u64 page_size;
struct page_watch_control watches[PAGE_WATCHES];

struct fault {
    struct pt_regs at;
    __u64 period, address;
};

static __always_inline long send(void *record, __u64 size)
{
    return bpf_ringbuf_output(&records, record, size,
                              buffer_sixteenths() >= 4 ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Only the Python frames, which cost a fraction of the whole stack. */
VERIFIED_ONCE int send_stack(__u64 time)
{
    struct task_struct *task = bpf_get_current_task_btf();
    const struct capture_target *target = target_of(task);
    __u32 zero = 0;
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &zero);
    if (!target || !scratch)
        return 0;
    struct capture_sample *sample = &scratch->sample;
    sample_begin(sample, task, CAPTURE_TOUCH_STACK);
    sample->record.time = time;
    capture_user(scratch, task, target);
    __u64 size = __builtin_offsetof(struct capture_sample, python) +
                 (__u64)sample->python_count * sizeof(sample->python[0]);
    sample->flags |= CAPTURE_NO_REGISTERS;
    sample->anchor_count = sample->stack_size = 0;
    sample->stack_offset = size;
    pin_value(size);
    if (size <= sizeof(*sample))
        send(sample, size);
    return 0;
}

/* Returns the time for a stack to bear, or zero if none is wanted. */
VERIFIED_ONCE __u64 report(__u32 index, __u64 address, __u32 kind, __u64 spot_digest)
{
    __u64 slot = index;
    pin_value(slot);
    struct page_watch_control *watch = &watches[slot % PAGE_WATCHES];
    struct capture_touch touch = {
        {bpf_ktime_get_ns(), CAPTURE_TOUCH, watch->pid}, address, kind, spot_digest};
    if (send(&touch, sizeof(touch))) {
        watch->lost = true;
        return 0;
    }
    if (kind != TOUCH_HEADER && kind != TOUCH_COPY)
        return 0;
    watch->stacks++;
    return touch.record.time;
}

/* A header is only seen at the thread's next fault, when it has been written. That tells which
 * instruction writes headers, so later ones are known at once, on the line that allocates. Returns
 * the block's size if the instruction is new. */
static __always_inline __u64 learn_header_writer(struct page_watch_control *watch, __u64 address,
                                                 __u64 instruction)
{
    __u64 header[2];
    if ((address & (page_size - 1)) >= HEADER_SIZE)
        return 0;
    bpf_probe_read_user(header, sizeof(header), (void *)(address & -page_size));
    __u64 size = page_block_size(header, page_size);
    for (int i = 0; size && i < PAGE_HEADER_WRITERS && watch->header_writers[i] != instruction;
         i++) {
        if (!watch->header_writers[i]) {
            watch->header_writers[i] = instruction;
            return size;
        }
    }
    return 0;
}

/* The address of the header that this fault writes, or zero. The block from which an instruction
 * is learned counts as this fault's too, if it is the first touch of that block's contents. */
static __always_inline __u64 header_of_fault(struct page_watch_control *watch, __u64 address,
                                             __u64 instruction)
{
    __u32 tid = bpf_get_current_pid_tgid();
    struct page_watch_thread *thread = &watch->threads[tid % PAGE_WATCH_THREADS];
    __u64 last = thread->last_address, learned_size = 0;
    if (thread->tid == tid && thread->last_instruction != instruction)
        learned_size = learn_header_writer(watch, last, thread->last_instruction);
    *thread = (struct page_watch_thread){thread->faults + 1, address, instruction, tid};
    if (address - last < learned_size)
        return last;
    for (int i = 0; i < PAGE_HEADER_WRITERS; i++)
        if (watch->header_writers[i] == instruction && (address & (page_size - 1)) < HEADER_SIZE)
            return address;
    return 0;
}

/* Returns as `report` does. It is a function of its own, so that its locals are off the stack by
 * the time that Python frames are read. */
VERIFIED_ONCE __u64 consider_fault(__u32 index, __u64 address, __u64 instruction)
{
    __u64 slot = index, page = address & -page_size, spot[PAGE_SPOT_WORDS];
    pin_value(slot);
    struct page_watch_control *watch = &watches[slot % PAGE_WATCHES];
    __u64 header = header_of_fault(watch, address, instruction);
    bool is_collecting = watch->is_collecting;
    if (header)
        return report(index, header, is_collecting ? TOUCH_HEADER : TOUCH_AGAIN, 0);
    if (!page_is_chosen(page, page_odds_bits(watch->reports)))
        return 0;

    /* A page that is unmapped and touched over and over is reported once in each phase. */
    __u64 *recent = &watch->recent[(page_hash(page) >> 8) % PAGE_RECENT];
    __u64 mark = page | is_collecting;
    if (*recent == mark)
        return 0;
    *recent = mark;
    if (!is_collecting)
        return report(index, address, TOUCH_AGAIN, 0);
    watch->reports++;
    /* A fault on a page that can be read is a write to a shared one. */
    if (bpf_probe_read_user(spot, sizeof(spot), (void *)page_spot(address)))
        return report(index, address, TOUCH_FRESH, 0);
    return report(index, address, TOUCH_COPY, page_spot_digest(spot));
}

SEC("perf_event")
int on_fault(struct fault *fault)
{
    __u32 pid = pid_of(bpf_get_current_task_btf()), index = 0;
    while (index < PAGE_WATCHES && watches[index].pid != pid)
        index++;
    __u64 time = index < PAGE_WATCHES && pid
                     ? consider_fault(index, fault->address, PROGRAM_COUNTER(&fault->at))
                     : 0;
    if (time)
        send_stack(time);
    return 0; /* nothing goes to the perf event's own buffer */
}
