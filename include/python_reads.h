/* What a walk of a thread's Python frames keeps, and how it reads the job's memory. Included by
 * python_walk.h, which tells what the includer must define. */
#pragma once

#include "capture.h"

#include <stdbool.h>

#define MEMO_SIZE 64
#define CHAINS_MAX 8 /* interpreters within each other, on one thread */
#define GLIBC_KEYS 32

/* In BPF a read costs about as much for a page as for a word, and reads are most of what a sample
 * takes from the job. So the chain is read a window at a time: one on the C stack, one elsewhere.
 */
#define WINDOW_SIZE 3584
#define WINDOWS 2
#define NOT_IN_WINDOW (WINDOWS * WINDOW_SIZE)

#define DATA_OFFSET_MAX 120 /* within a str or bytes object */

/* The frames of one thread state. */
struct python_chain {
    __u64 state, frame, cframe;
    __u64 frame_source;   /* where the first frame's address was read */
    __u64 subinterpreter; /* zero for the main interpreter */
    __u64 may_be_lent;    /* to another thread than the one whose id it bears */
};

/* Part of what glibc keeps at a pthread id. */
struct glibc_thread {
    __u32 tid, unused[15];
    struct {
        __u64 sequence, value;
    } keys[GLIBC_KEYS];
    __u64 key_blocks[GLIBC_KEYS]; /* the first is the address of `keys` */
};

struct python_search {
    __u64 interpreter, next_interpreter, is_in_main;
    __u64 state, states_left; /* the next to look at */
    __u64 has_own_state, has_met_other_threads;
    __u64 count, lent_count;
    struct python_chain found[CHAINS_MAX];
};

/* Within one walk an address does identify its object, and PyTorch's stacks repeat a few. */
struct python_memo {
    __u64 object, time, digest;
};

struct python_walk {
    struct capture_target target;
    struct python_search search;
    __u64 state, frame, cframe, is_in_subinterpreter;
    __u64 outer_cframe, outer_frame; /* 3.11: the next entry, and the frame it begins with */
    /* BPF has 32 KiB for this and a sample. The search is over before the memo is used. */
    union {
        struct glibc_thread thread; /* its tid is zero if it is not known */
        struct python_memo memo[MEMO_SIZE];
    };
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
PYTHON_INLINE bool walk_is_on_own_stack(struct python_walk *walk,
                                        const struct capture_sample *sample, __u64 address);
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
