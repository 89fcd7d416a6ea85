// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The Python walker as BPF runs it, and the copying of code objects that it meets first. */
#pragma once

#include "shared.h"

#define WALK_IS_AT_INSTANT true
#include "python_walk.h"

#define SENT_CODES 16384

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, CAPTURE_SLOTS);
    __type(key, struct capture_thread);
    __type(value, __u64);
} python_threads SEC(".maps");

/* Digests of what the agent has been sent. One that is pushed out is merely sent again. */
static __u64 sent_codes[SENT_CODES];

PYTHON_INLINE bool walk_read(struct python_walk *walk, void *out, __u32 size, __u64 address)
{
    (void)walk;
    return bpf_probe_read_user(out, size, (void *)address) == 0;
}

PYTHON_INLINE __u64 walk_recall_state(struct python_walk *walk, const struct capture_thread *thread)
{
    (void)walk;
    __u64 *state = bpf_map_lookup_elem(&python_threads, thread);
    return state ? *state : 0;
}

PYTHON_INLINE void walk_remember_state(struct python_walk *walk,
                                       const struct capture_thread *thread, __u64 state)
{
    (void)walk;
    bpf_map_update_elem(&python_threads, thread, &state, BPF_ANY);
}

PYTHON_INLINE bool walk_is_on_own_stack(struct python_walk *walk,
                                        const struct capture_sample *sample, __u64 address)
{
    (void)sample;
    return address - walk->stack_address < walk->stack_size;
}

static __always_inline bool copy_data(struct python_walk *walk, __u16 field, bool is_string,
                                      struct python_data *data, __u8 *out, __u64 room)
{
    *data = find_data(walk, FIELD(__u64, walk->code_bytes, field), is_string);
    __u64 size = data->size;
    pin_value(size);
    return data->width && size <= room &&
           bpf_probe_read_user(out, size, (void *)data->address) == 0;
}

/* Returns false if it should be tried again. */
VERIFIED_ONCE int send_code(struct python_walk *walk, struct capture_sample *sample,
                            struct capture_python_frame *frame)
{
    if (!walk || !sample || !frame)
        return false;
    struct capture_code *code = bpf_ringbuf_reserve(&records, sizeof(*code), 0);
    if (!code)
        return false;
    const struct python_layout *layout = &walk->target.python;
    code->record = (struct capture_record){sample->record.time, CAPTURE_CODE, sample->record.pid};
    code->frame = *frame;
    code->python_epoch = walk->target.python_epoch;
    code->first_line = FIELD(__u32, walk->code_bytes, layout->code_first_line);
    if (copy_data(walk, layout->code_name, true, &code->name, code->name_bytes,
                  sizeof(code->name_bytes)) &&
        copy_data(walk, layout->code_file, true, &code->file, code->file_bytes,
                  sizeof(code->file_bytes)) &&
        copy_data(walk, layout->code_lines, false, &code->lines, code->lines_bytes,
                  sizeof(code->lines_bytes)))
        send_record(code);
    else
        bpf_ringbuf_discard(code, BPF_RB_FORCE_WAKEUP); /* the agent must read it, and soon */
    return true;
}

PYTHON_INLINE void walk_met_code(struct python_walk *walk, struct capture_sample *sample,
                                 struct capture_python_frame *frame)
{
    __u64 process = (__u64)sample->record.pid << 32 | walk->target.python_epoch;
    __u64 digest = python_digest_word(
        python_digest_word(python_digest_word(0, process), frame->code), frame->fingerprint);
    __u64 *sent = &sent_codes[digest % SENT_CODES];
    if (*sent != digest && send_code(walk, sample, frame))
        *sent = digest;
}
