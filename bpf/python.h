// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Reads the current thread's chain of Python frames, at the instant of the sample. */
#pragma once

#include "capture.h"
#include "kernel.h"

#define INTERPRETERS_MAX 8
#define MEMO_SIZE 32

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 8192);
    __type(key, struct capture_thread);
    __type(value, __u64);
} python_threads SEC(".maps");

struct python_walk {
    struct capture_target target;
    __u64 frame, cframe;
    __u64 outer_cframe, outer_frame; /* 3.11: the next entry, and the frame it begins with */
    __u64 state, states_left;        /* the search for the thread's state */
    /* Within one walk an address does identify its code, and PyTorch's stacks repeat a few. */
    struct {
        __u64 code, time, fingerprint;
    } memo[MEMO_SIZE];
    __u64 tail[PYTHON_DIGEST_BYTES / 8];
    __u8 frame_bytes[PYTHON_STRUCT_MAX], code_bytes[PYTHON_STRUCT_MAX];
};

#define FIELD(type, bytes, offset) \
    (*(type *)&(bytes)[(offset) & (PYTHON_STRUCT_MAX - sizeof(type))])

/* Zero when it cannot be read. */
static __always_inline __u64 read_word(__u64 address)
{
    __u64 word;
    bpf_probe_read_user(&word, sizeof(word), (void *)address);
    return word;
}

static __always_inline bool read_struct(__u8 *bytes, __u64 size, __u64 address)
{
    return bpf_probe_read_user(bytes, size & (PYTHON_STRUCT_MAX - 1), (void *)address) == 0;
}

/* Whether `state` is this thread's and runs Python code. One without frames may be a freed one,
 * or one made for a thread that has not started; both can carry our id. */
VERIFIED_ONCE int python_enter_state(struct python_walk *walk, __u64 state, __u64 thread_pointer)
{
    if (!walk)
        return false;
    const struct python_layout *layout = &walk->target.python;
    if (read_word(state + layout->thread_id) != thread_pointer)
        return false;
    walk->cframe = layout->thread_cframe ? read_word(state + layout->thread_cframe) : 0;
    walk->frame = read_word(layout->thread_frame ? state + layout->thread_frame
                                                 : walk->cframe + layout->cframe_frame);
    return walk->frame != 0;
}

VERIFIED_ONCE int python_search_interpreter(struct python_walk *walk, __u64 interpreter,
                                            __u64 thread_pointer)
{
    if (!walk)
        return false;
    const struct python_layout *layout = &walk->target.python;
    walk->state = read_word(interpreter + layout->interpreter_threads);
    for (int i = 0; i < CAPTURE_PYTHON_SEARCH && walk->state && walk->states_left; i++) {
        if (python_enter_state(walk, walk->state, thread_pointer))
            return true;
        walk->state = read_word(walk->state + layout->thread_next);
        walk->states_left--;
    }
    return false;
}

static __always_inline bool find_thread(struct python_walk *walk, struct capture_sample *sample)
{
    struct capture_thread key = {sample->pid, sample->thread_pointer};
    __u64 *known = bpf_map_lookup_elem(&python_threads, &key);
    if (known && python_enter_state(walk, *known, key.thread_pointer))
        return true;

    const struct python_layout *layout = &walk->target.python;
    __u64 interpreter = read_word(walk->target.python_runtime + layout->runtime_interpreters);
    walk->states_left = CAPTURE_PYTHON_SEARCH;
    for (int i = 0; i < INTERPRETERS_MAX && interpreter; i++) {
        if (python_search_interpreter(walk, interpreter, key.thread_pointer)) {
            __u64 state = walk->state; /* older verifiers want it on the stack */
            bpf_map_update_elem(&python_threads, &key, &state, BPF_ANY);
            return true;
        }
        interpreter = read_word(interpreter + layout->interpreter_next);
    }
    if (interpreter || !walk->states_left)
        sample->flags |= CAPTURE_PYTHON_UNFOUND;
    return false;
}

/* Adds a str or bytes object to the digest. */
VERIFIED_ONCE __u64 python_digest_object(struct python_walk *walk, __u64 digest, __u64 object,
                                         int is_string)
{
    struct {
        __u64 length, hash, state;
    } head;
    if (!walk ||
        bpf_probe_read_user(&head, is_string ? 24 : 8, (void *)object + PYTHON_OBJECT_LENGTH))
        return digest;
    __u64 data = object + PYTHON_BYTES_DATA, size = head.length;
    if (is_string) {
        const struct python_layout *layout = &walk->target.python;
        data = object + (PYTHON_STRING_IS_ASCII(head.state) ? layout->string_ascii_data
                                                            : layout->string_wide_data);
        size *= PYTHON_STRING_WIDTH(head.state);
    }
    __u64 taken = size;
    pin_value(taken);
    if (taken > PYTHON_DIGEST_BYTES)
        taken = PYTHON_DIGEST_BYTES;
    walk->tail[(taken / 8) % (PYTHON_DIGEST_BYTES / 8)] = 0;
    bpf_probe_read_user(walk->tail, taken, (void *)(data + size - taken));
    return python_digest(digest, size, walk->tail);
}

#define NOT_CODE ((__u64)-1)

VERIFIED_ONCE __u64 python_fingerprint(struct python_walk *walk, __u64 code)
{
    if (!walk)
        return NOT_CODE;
    const struct python_layout *layout = &walk->target.python;
    __u8 *bytes = walk->code_bytes;
    __u64 type = walk->target.python_code_type;
    if (!read_struct(bytes, layout->code_size, code) ||
        (type && FIELD(__u64, bytes, PYTHON_OBJECT_TYPE) != type))
        return NOT_CODE;
    __u32 version = FIELD(__u32, bytes, layout->code_version);
    if (layout->code_version && version)
        return version;
    __u64 digest = FIELD(__u32, bytes, layout->code_first_line);
    digest = python_digest_object(walk, digest, FIELD(__u64, bytes, layout->code_name), true);
    digest = python_digest_object(walk, digest, FIELD(__u64, bytes, layout->code_file), true);
    digest = python_digest_object(walk, digest, FIELD(__u64, bytes, layout->code_lines), false);
    return (__u32)digest;
}

static __always_inline __u64 recall_fingerprint(struct python_walk *walk, __u64 code, __u64 time)
{
    __u64 index = (code >> 4 ^ code >> 9) % MEMO_SIZE;
    if (walk->memo[index].code != code || walk->memo[index].time != time) {
        walk->memo[index].fingerprint = python_fingerprint(walk, code);
        walk->memo[index].code = code;
        walk->memo[index].time = time;
    }
    return walk->memo[index].fingerprint;
}

static __always_inline void look_at_outer_cframe(struct python_walk *walk)
{
    const struct python_layout *layout = &walk->target.python;
    walk->outer_cframe = read_word(walk->cframe + layout->cframe_previous);
    walk->outer_frame =
        walk->outer_cframe ? read_word(walk->outer_cframe + layout->cframe_frame) : 0;
}

static __always_inline __u32 instruction_of(const struct python_layout *layout, __u8 *frame,
                                            __u64 code)
{
    __s64 offset =
        layout->code_bytecode
            ? (__s64)(FIELD(__u64, frame, layout->frame_instruction) - code - layout->code_bytecode)
            : 2 * (__s64)FIELD(__s32, frame, layout->frame_instruction);
    return offset < 0 || offset >> 30 ? 0 : offset + 1;
}

/* Takes one frame. Returns whether to go on; `walk->frame` is then zero only at the chain's end. */
VERIFIED_ONCE int python_step(struct python_walk *walk, struct capture_sample *sample)
{
    if (!walk || !sample)
        return false;
    const struct python_layout *layout = &walk->target.python;
    __u8 *bytes = walk->frame_bytes;
    if (!read_struct(bytes, layout->frame_size, walk->frame))
        return false;
    __u64 count = sample->python_count;
    __u8 owner = FIELD(__u8, bytes, layout->frame_owner);

    if (layout->linkage == PYTHON_ENTRY_FRAME && owner == PYTHON_OWNED_BY_C_STACK) {
        __u64 last = count - 1;
        pin_value(last);
        if (last < CAPTURE_PYTHON_FRAMES && !sample->python[last].anchor)
            sample->python[last].anchor = walk->frame;
    } else {
        if (count >= CAPTURE_PYTHON_FRAMES)
            return false;
        if (layout->linkage == PYTHON_CFRAME_NAMED && walk->frame == walk->outer_frame) {
            walk->cframe = walk->outer_cframe;
            look_at_outer_cframe(walk);
        }
        __u64 code = FIELD(__u64, bytes, layout->frame_code);
        __u64 fingerprint = recall_fingerprint(walk, code, sample->time);
        if (fingerprint == NOT_CODE)
            return false;
        sample->python[count] = (struct capture_python_frame){
            .code = code,
            .anchor = layout->linkage == PYTHON_CFRAME_NAMED ? walk->cframe : 0,
            .globals = FIELD(__u64, bytes, layout->frame_globals),
            .fingerprint = fingerprint,
            .instruction = instruction_of(layout, bytes, code),
            .suspended = layout->frame_generator && owner != PYTHON_310_EVALUATING &&
                         FIELD(__u64, bytes, layout->frame_generator),
        };
        sample->python_count = count + 1;
    }
    walk->frame = FIELD(__u64, bytes, layout->frame_previous);
    return walk->frame != 0;
}

/* 3.10: lists the `cframe`s, less the last one, which lives in the thread state. */
VERIFIED_ONCE int python_list_anchors(struct python_walk *walk, struct capture_sample *sample)
{
    if (!walk || !sample)
        return 0;
    for (__u32 i = 0; i < CAPTURE_PYTHON_FRAMES; i++) {
        __u64 outer = read_word(walk->cframe + walk->target.python.cframe_previous);
        if (!outer)
            break;
        sample->python[i].anchor = walk->cframe;
        sample->anchor_count = i + 1;
        walk->cframe = outer;
    }
    return 0;
}

VERIFIED_ONCE int python_walk_frames(struct python_walk *walk, struct capture_sample *sample)
{
    /* From 3.12 an entry frame may follow each real one. */
    for (int i = 0; i <= 2 * CAPTURE_PYTHON_FRAMES; i++)
        if (!python_step(walk, sample))
            break;
    return 0;
}

VERIFIED_ONCE int python_capture(struct python_walk *walk, struct capture_sample *sample)
{
    if (!walk || !sample || !find_thread(walk, sample))
        return 0;
    __u16 linkage = walk->target.python.linkage;
    walk->outer_frame = 0;
    if (linkage == PYTHON_CFRAME_NAMED)
        look_at_outer_cframe(walk);
    python_walk_frames(walk, sample);

    if (walk->frame) {
        sample->flags |= sample->python_count == CAPTURE_PYTHON_FRAMES ? CAPTURE_PYTHON_CUT
                                                                       : CAPTURE_PYTHON_BROKEN;
    } else if (walk->outer_frame) {
        /* The chain missed an entry's frame: we caught a `cframe` before it was filled in. */
        sample->python_count = 0;
        sample->flags |= CAPTURE_PYTHON_BROKEN;
    }
    if (linkage == PYTHON_CFRAME_COUNTED)
        python_list_anchors(walk, sample);
    return 0;
}
