/* Reads a thread's chain of Python frames. BPF runs this at the instant of a sample, and the agent
 * from outside. Whoever includes it defines VERIFIED_ONCE, pin_value, the functions declared below,
 * and WALK_IS_AT_INSTANT; without that, it calls python_identify itself, afterwards. It is written
 * for the verifier: bounded, and with pointers checked at entry. */
#pragma once

#include "capture.h"

#include <stdbool.h>

#define INTERPRETERS_MAX 8
#define THREAD_STATE_SIZE_310 280
#define MEMO_SIZE 64
#define OWNED_BY_INTERPRETER 3 /* and above: not a frame of Python code */

/* In BPF a read costs about as much for a page as for a word, and reads are most of what a sample
 * takes from the job. So the chain is read a window at a time: one on the C stack, one elsewhere.
 */
#define WINDOW_SIZE 3584
#define WINDOWS 2
#define NOT_IN_WINDOW (WINDOWS * WINDOW_SIZE)

#define DATA_OFFSET_MAX 120 /* within a str or bytes object */

struct python_walk {
    struct capture_target target;
    __u64 frame, cframe;
    __u64 frame_source;              /* where the first frame's address was read */
    __u64 outer_cframe, outer_frame; /* 3.11: the next entry, and the frame it begins with */
    __u64 state, states_left;        /* the search for the thread's state */
    /* Within one walk an address does identify its object, and PyTorch's stacks repeat a few. */
    struct python_memo {
        __u64 object, time, digest;
    } memo[MEMO_SIZE];
    __u64 stack_address, stack_size; /* the part of the C stack that is in use */
    struct {
        __u64 address, size;
    } windows[WINDOWS];
    __u64 object[(DATA_OFFSET_MAX + PYTHON_DIGEST_BYTES) / 8 + 1];
    __u64 window_bytes[(NOT_IN_WINDOW + PYTHON_STRUCT_MAX) / 8];
    __u8 frame_bytes[PYTHON_STRUCT_MAX], code_bytes[PYTHON_STRUCT_MAX];
};

/* Fills `out` with zeros when it fails. */
PYTHON_INLINE bool walk_read(struct python_walk *walk, void *out, __u32 size, __u64 address);
/* Where the thread's state was last found, or zero. */
PYTHON_INLINE __u64 walk_recall_state(struct python_walk *walk,
                                      const struct capture_thread *thread);
PYTHON_INLINE void walk_remember_state(struct python_walk *walk,
                                       const struct capture_thread *thread, __u64 state);
/* For a frame whose code object is in `code_bytes`. */
PYTHON_INLINE void walk_met_code(struct python_walk *walk, struct capture_sample *sample,
                                 struct capture_python_frame *frame);

#define FIELD(type, bytes, offset) \
    (*(__typeof__(type)            \
           __attribute__((may_alias)) *)&(bytes)[(offset) & (PYTHON_STRUCT_MAX - sizeof(type))])

/* Zero when it cannot be read. */
PYTHON_INLINE __u64 read_word(struct python_walk *walk, __u64 address)
{
    __u64 word;
    walk_read(walk, &word, sizeof(word), address);
    return word;
}

PYTHON_INLINE bool read_struct(struct python_walk *walk, __u8 *bytes, __u64 size, __u64 address)
{
    return walk_read(walk, bytes, size & (PYTHON_STRUCT_MAX - 1), address);
}

/* Returns where in `window_bytes` these bytes are, or NOT_IN_WINDOW. Callers lie above on the C
 * stack, and from 3.11 below in a stack of Python's own. */
VERIFIED_ONCE __u32 python_open_window(struct python_walk *walk, __u64 address, __u64 size)
{
    if (!walk)
        return NOT_IN_WINDOW;
    __u64 which = address - walk->stack_address < walk->stack_size;
    pin_value(which);
    which &= 1;
    __u64 start = walk->windows[which].address, length = walk->windows[which].size;
    if (address - start < length && address - start + size <= length)
        return which * WINDOW_SIZE + address - start;

    start = address;
    length = size;
    if (which) {
        length = walk->stack_address + walk->stack_size - address;
        length = length > WINDOW_SIZE ? WINDOW_SIZE : length < size ? size : length;
    } else if (walk->target.python.linkage >= PYTHON_CFRAME_NAMED) {
        length = address % CAPTURE_PAGE + size;
        length = length > WINDOW_SIZE ? WINDOW_SIZE : length;
        start = address + size - length;
    }
    __u8 *bytes = (__u8 *)walk->window_bytes + which * WINDOW_SIZE;
    walk->windows[which].size = 0;
    pin_value(length);
    if (length > WINDOW_SIZE || !walk_read(walk, bytes, length, start)) {
        start = address;
        length = size;
        if (!read_struct(walk, bytes, length, start))
            return NOT_IN_WINDOW;
    }
    walk->windows[which].address = start;
    walk->windows[which].size = length;
    return which * WINDOW_SIZE + address - start;
}

/* For what is linked into the chain. `out` takes `room` bytes, a constant. */
PYTHON_INLINE bool read_link(struct python_walk *walk, void *out, __u64 room, __u64 size,
                             __u64 address)
{
    if (address % 8)
        return false;
    if (!WALK_IS_AT_INSTANT)
        return read_struct(walk, out, size, address);
    __u64 at = python_open_window(walk, address, (size + 7) & ~7ull);
    pin_value(at);
    if (at >= NOT_IN_WINDOW)
        return false;
    const __u8 *bytes = (__u8 *)walk->window_bytes + at;
    __builtin_memcpy(__builtin_assume_aligned(out, 8), __builtin_assume_aligned(bytes, 8), room);
    return true;
}

PYTHON_INLINE __u64 read_link_word(struct python_walk *walk, __u64 address)
{
    __u64 word;
    return read_link(walk, &word, sizeof(word), sizeof(word), address) ? word : 0;
}

/* Whether `state` is this thread's and runs Python code. One without frames may be a freed one,
 * or one made for a thread that has not started; both can carry our id. */
VERIFIED_ONCE int python_enter_state(struct python_walk *walk, __u64 state, __u64 thread_pointer)
{
    if (!walk)
        return false;
    const struct python_layout *layout = &walk->target.python;
    __u8 *bytes = walk->frame_bytes;
    if (!read_struct(walk, bytes, layout->thread_id + 8, state) || /* the last that we need */
        FIELD(__u64, bytes, layout->thread_id) != thread_pointer)
        return false;
    walk->cframe = layout->thread_cframe ? FIELD(__u64, bytes, layout->thread_cframe) : 0;
    walk->frame_source =
        layout->thread_frame ? state + layout->thread_frame : walk->cframe + layout->cframe_frame;
    walk->frame = layout->thread_frame ? FIELD(__u64, bytes, layout->thread_frame)
                                       : read_link_word(walk, walk->frame_source);
    return walk->frame != 0;
}

/* Returns whether to go on. */
VERIFIED_ONCE int python_try_state(struct python_walk *walk, __u64 thread_pointer)
{
    if (!walk || !walk->state || !walk->states_left ||
        python_enter_state(walk, walk->state, thread_pointer))
        return false;
    walk->state = FIELD(__u64, walk->frame_bytes, walk->target.python.thread_next);
    walk->states_left--;
    return true;
}

VERIFIED_ONCE int python_search_interpreter(struct python_walk *walk, __u64 interpreter,
                                            __u64 thread_pointer)
{
    if (!walk)
        return false;
    const struct python_layout *layout = &walk->target.python;
    walk->state = read_word(walk, interpreter + layout->interpreter_threads);
    for (int i = 0; i < CAPTURE_PYTHON_SEARCH; i++)
        if (!python_try_state(walk, thread_pointer))
            break;
    return walk->state && walk->states_left;
}

PYTHON_INLINE bool find_thread(struct python_walk *walk, struct capture_sample *sample)
{
    struct capture_thread key = {sample->record.pid, sample->thread_pointer};
    walk->state = walk_recall_state(walk, &key);
    if (walk->state && python_enter_state(walk, walk->state, key.thread_pointer))
        return true;

    const struct python_layout *layout = &walk->target.python;
    __u64 interpreter = read_word(walk, walk->target.python_runtime + layout->runtime_interpreters);
    walk->states_left = CAPTURE_PYTHON_SEARCH;
    for (int i = 0; i < INTERPRETERS_MAX && interpreter; i++) {
        if (python_search_interpreter(walk, interpreter, key.thread_pointer)) {
            walk_remember_state(walk, &key, walk->state);
            return true;
        }
        interpreter = read_word(walk, interpreter + layout->interpreter_next);
    }
    if (interpreter || !walk->states_left)
        sample->flags |= CAPTURE_PYTHON_UNFOUND;
    return false;
}

PYTHON_INLINE struct python_data find_data(struct python_walk *walk, __u64 object, int is_string)
{
    const struct python_layout *layout = &walk->target.python;
    struct python_data_head head = {0};
    if (!walk_read(walk, &head, is_string ? sizeof(head) : sizeof(head.length),
                   object + python_header_size(layout)))
        return (struct python_data){0};
    return python_data_of(layout, object, &head, is_string);
}

/* Of a str or bytes object. In BPF, the read of its head brings short contents along. */
VERIFIED_ONCE __u64 python_digest_object(struct python_walk *walk, __u64 object, int is_string)
{
    if (!walk)
        return 0;
    const struct python_layout *layout = &walk->target.python;
    __u64 head = object + python_header_size(layout), fetched = CAPTURE_PAGE - head % CAPTURE_PAGE;
    __u64 wanted =
        !WALK_IS_AT_INSTANT ? 0
        : is_string ? layout->string_ascii_data - python_header_size(layout) + PYTHON_DIGEST_BYTES
                    : 16 + PYTHON_DIGEST_BYTES;
    fetched = fetched < wanted ? fetched : wanted;
    fetched = fetched < sizeof(struct python_data_head) ? sizeof(struct python_data_head) : fetched;
    pin_value(fetched);
    if (fetched > sizeof(walk->object) || !walk_read(walk, walk->object, fetched, head))
        return 0;
    struct python_data data =
        python_data_of(layout, object, (struct python_data_head *)walk->object, is_string);
    __u64 taken = data.size < PYTHON_DIGEST_BYTES ? data.size : PYTHON_DIGEST_BYTES;
    __u64 from = data.address + python_digested_from(data.size, is_string), at = from - head;
    pin_value(taken);
    pin_value(at);
    if (at > DATA_OFFSET_MAX || at % 8 || at + taken > fetched) {
        at = 0;
        if (taken > PYTHON_DIGEST_BYTES || !walk_read(walk, walk->object, taken, from))
            return 0;
    }
    return python_digest(data.size, &walk->object[at / 8 % (DATA_OFFSET_MAX / 8 + 1)]);
}

PYTHON_INLINE struct python_memo *memo_of(struct python_walk *walk, __u64 object)
{
    return &walk->memo[python_digest_word(0, object) % MEMO_SIZE];
}

#define NOT_CODE ((__u64)-1)

PYTHON_INLINE __u64 python_fingerprint(struct python_walk *walk, __u64 code, __u64 time)
{
    const struct python_layout *layout = &walk->target.python;
    __u8 *bytes = walk->code_bytes;
    __u64 type = walk->target.python_code_type;
    if (!read_struct(walk, bytes, layout->code_size, code) ||
        (type && FIELD(__u64, bytes, layout->object_type) != type))
        return NOT_CODE;
    __u32 version = FIELD(__u32, bytes, layout->code_version);
    if (layout->code_version && version)
        return version;
    __u64 file = FIELD(__u64, bytes, layout->code_file);
    struct python_memo *memo = memo_of(walk, file);
    if (memo->object != file + 1 || memo->time != time) /* no code object lies at an odd address */
        *memo = (struct python_memo){file + 1, time, python_digest_object(walk, file, true)};
    return python_fingerprint_of(
        FIELD(__u32, bytes, layout->code_first_line),
        python_digest_object(walk, FIELD(__u64, bytes, layout->code_name), true), memo->digest,
        python_digest_object(walk, FIELD(__u64, bytes, layout->code_lines), false));
}

VERIFIED_ONCE int python_identify(struct python_walk *walk, struct capture_sample *sample,
                                  struct capture_python_frame *frame)
{
    if (!walk || !sample || !frame)
        return false;
    __u64 code = frame->code, time = sample->record.time;
    struct python_memo *memo = memo_of(walk, code);
    if (memo->object == code && memo->time == time) {
        frame->fingerprint = memo->digest;
        return true;
    }
    __u64 fingerprint = python_fingerprint(walk, code, time);
    if (fingerprint == NOT_CODE)
        return false;
    *memo = (struct python_memo){code, time, fingerprint};
    frame->fingerprint = fingerprint;
    walk_met_code(walk, sample, frame);
    return true;
}

PYTHON_INLINE void look_at_outer_cframe(struct python_walk *walk)
{
    const struct python_layout *layout = &walk->target.python;
    walk->outer_cframe = read_link_word(walk, walk->cframe + layout->cframe_previous);
    walk->outer_frame =
        walk->outer_cframe ? read_link_word(walk, walk->outer_cframe + layout->cframe_frame) : 0;
}

VERIFIED_ONCE __u32 python_instruction(struct python_walk *walk, __u64 code)
{
    if (!walk)
        return 0;
    const struct python_layout *layout = &walk->target.python;
    __u8 *frame = walk->frame_bytes;
    __s64 offset;
    if (layout->code_bytecode) {
        __u64 bytecode = code + layout->code_bytecode;
        __u64 copy = layout->code_copies ? FIELD(__u32, frame, layout->frame_copy) : 0;
        if (copy) /* a count, then the copies */
            bytecode = read_word(walk, read_word(walk, code + layout->code_copies) + 8 + 8 * copy);
        offset = FIELD(__u64, frame, layout->frame_instruction) - bytecode;
    } else {
        offset = FIELD(__s32, frame, layout->frame_instruction);
        offset *= layout->linkage == PYTHON_UNLINKED ? 1 : 2; /* 3.10 counts instructions */
    }
    return offset < 0 || offset >> 30 ? 0 : offset + 1;
}

PYTHON_INLINE void note_witness(struct capture_sample *sample, __u64 index, __u64 address,
                                __u64 value)
{
    if (!WALK_IS_AT_INSTANT && (sample->flags & CAPTURE_PYTHON_LATE) && index < CAPTURE_WITNESSES)
        sample->witnesses[index] = (struct capture_witness){address, value};
}

PYTHON_INLINE bool python_take_frame(struct python_walk *walk, struct capture_sample *sample)
{
    const struct python_layout *layout = &walk->target.python;
    __u8 *bytes = walk->frame_bytes;
    __u64 count = sample->python_count;
    if (count >= CAPTURE_PYTHON_FRAMES)
        return false;
    if (layout->linkage == PYTHON_CFRAME_NAMED && walk->frame == walk->outer_frame) {
        walk->cframe = walk->outer_cframe;
        look_at_outer_cframe(walk);
    }
    __u64 code = FIELD(__u64, bytes, layout->frame_code) & ~(__u64)PYTHON_REFERENCE_TAGS;
    /* `f_executing` is one then; 3.10's `f_stackdepth` is minus one. */
    __u8 running = layout->linkage == PYTHON_UNLINKED ? 1 : 0xff;
    sample->python[count] = (struct capture_python_frame){
        .code = code,
        .anchor = layout->linkage == PYTHON_CFRAME_NAMED ? walk->cframe : 0,
        .globals = FIELD(__u64, bytes, layout->frame_globals),
        .instruction = python_instruction(walk, code),
        .suspended = layout->frame_generator &&
                     FIELD(__u8, bytes, layout->frame_owner) != running &&
                     FIELD(__u64, bytes, layout->frame_generator),
    };
    note_witness(sample, 2 * count + 1, walk->frame + layout->frame_code,
                 FIELD(__u64, bytes, layout->frame_code));
    note_witness(sample, 2 * count + 2, walk->frame + layout->frame_instruction,
                 FIELD(__u64, bytes, layout->frame_instruction));
    if (WALK_IS_AT_INSTANT && !python_identify(walk, sample, &sample->python[count]))
        return false;
    sample->python_count = count + 1;
    sample->outermost_frame = walk->frame;
    return true;
}

/* Returns whether to go on; `walk->frame` is then zero only at the chain's end. */
VERIFIED_ONCE int python_step(struct python_walk *walk, struct capture_sample *sample)
{
    if (!walk || !sample)
        return false;
    const struct python_layout *layout = &walk->target.python;
    __u8 *bytes = walk->frame_bytes;
    if (!read_link(walk, bytes, PYTHON_FRAME_MAX, layout->frame_size, walk->frame))
        return false;
    if (layout->linkage == PYTHON_ENTRY_FRAME &&
        FIELD(__u8, bytes, layout->frame_owner) >= OWNED_BY_INTERPRETER) {
        __u64 last = (__u64)sample->python_count - 1;
        pin_value(last);
        if (last < CAPTURE_PYTHON_FRAMES && !sample->python[last].anchor)
            sample->python[last].anchor = walk->frame;
    } else if (!python_take_frame(walk, sample)) {
        return false;
    }
    walk->frame = FIELD(__u64, bytes, layout->frame_previous);
    return walk->frame != 0;
}

/* 3.10: lists a `cframe`, unless it is the last, which lives in the thread state and whose
 * link is never initialised. */
VERIFIED_ONCE int python_list_anchor(struct python_walk *walk, struct capture_sample *sample)
{
    if (!walk || !sample)
        return false;
    __u64 count = sample->anchor_count;
    __u64 outer = read_link_word(walk, walk->cframe + walk->target.python.cframe_previous);
    pin_value(count);
    if (!outer || walk->cframe - walk->state < THREAD_STATE_SIZE_310 ||
        count >= CAPTURE_PYTHON_FRAMES)
        return false;
    sample->python[count].anchor = walk->cframe;
    sample->anchor_count = count + 1;
    walk->cframe = outer;
    return true;
}

/* The verifier goes through every turn of a loop while the user waits for a first stack. So a long
 * loop is short ones within each other. Calls may nest only eight deep, and the probes use all. */
#define STEPS_AT_ONCE 32

VERIFIED_ONCE int python_take_steps(struct python_walk *walk, struct capture_sample *sample,
                                    int lists_anchors)
{
    for (int i = 0; i < STEPS_AT_ONCE; i++)
        if (!(lists_anchors ? python_list_anchor(walk, sample) : python_step(walk, sample)))
            return false;
    return true;
}

PYTHON_INLINE void take_all_steps(struct python_walk *walk, struct capture_sample *sample,
                                  bool lists_anchors)
{
    /* From 3.12 an entry frame may follow each real one. */
    for (int i = 0; i <= 2 * CAPTURE_PYTHON_FRAMES / STEPS_AT_ONCE; i++)
        if (!python_take_steps(walk, sample, lists_anchors))
            break;
}

PYTHON_INLINE bool holds_gil(struct python_walk *walk)
{
    struct {
        __u64 holder;
        __s32 locked;
    } gil;
    _Static_assert(__builtin_offsetof(__typeof__(gil), locked) == PYTHON_GIL_LOCKED, "its layout");
    return walk->target.python_gil &&
           walk_read(walk, &gil, sizeof(gil),
                     walk->target.python_gil + walk->target.python.gil_holder) &&
           gil.holder == walk->state && gil.locked > 0;
}

/* Adds the Python frames to a sample that has its time, PID and thread pointer. */
VERIFIED_ONCE int python_capture(struct python_walk *walk, struct capture_sample *sample)
{
    if (!walk || !sample)
        return 0;
    walk->stack_address = sample->stack_address;
    walk->stack_size = sample->flags & CAPTURE_OWN_STACK ? sample->stack_size : 0;
    walk->windows[0].size = walk->windows[1].size = 0;
    if (!find_thread(walk, sample))
        return 0;
    sample->python_epoch = walk->target.python_epoch;
    note_witness(sample, 0, walk->frame_source, walk->frame);
    if (holds_gil(walk))
        sample->flags |= CAPTURE_HOLDS_GIL;
    __u16 linkage = walk->target.python.linkage;
    walk->outer_frame = 0;
    bool wants_anchors = !(sample->flags & CAPTURE_NO_REGISTERS);
    if (linkage == PYTHON_CFRAME_NAMED && wants_anchors)
        look_at_outer_cframe(walk);
    take_all_steps(walk, sample, false);

    /* 3.9 links a generator that throw() passes through to nothing. */
    __u64 last = (__u64)sample->python_count - 1;
    pin_value(last);
    bool ends_early = last < CAPTURE_PYTHON_FRAMES && sample->python[last].suspended;
    if (walk->frame || (ends_early && sample->python_count > 1)) {
        sample->flags |= sample->python_count == CAPTURE_PYTHON_FRAMES ? CAPTURE_PYTHON_CUT
                                                                       : CAPTURE_PYTHON_BROKEN;
    } else if (walk->outer_frame) {
        /* The chain missed an entry's frame: we caught a `cframe` before it was filled in. */
        sample->python_count = 0;
        sample->flags |= CAPTURE_PYTHON_BROKEN;
    }
    if (linkage == PYTHON_CFRAME_COUNTED && wants_anchors)
        take_all_steps(walk, sample, true);
    return 0;
}
