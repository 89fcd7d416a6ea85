/* What BPF and the agent both know of CPython's structures. */
#pragma once

#include <linux/types.h>

#define PYTHON_INLINE static inline __attribute__((always_inline))

/* How a version ties its frames to the C stack. */
enum python_linkage {
    PYTHON_UNLINKED,       /* to 3.9: not at all, but each running frame has a native one */
    PYTHON_CFRAME_COUNTED, /* 3.10: a `cframe` per running frame, which does not name it */
    PYTHON_CFRAME_NAMED,   /* 3.11: a `cframe` per entry, naming its innermost frame */
    PYTHON_ENTRY_FRAME,    /* 3.12 on: a frame on the C stack, within the chain itself */
};

/* Byte offsets. One that a version lacks, or that we do not need there, is zero. */
#define PYTHON_OFFSETS(X)                                                \
    X(object_type)                                                       \
    X(string_state)                                                      \
    X(string_kind_shift) /* in bits, within the state */                 \
    X(string_ascii_data)                                                 \
    X(string_wide_data)                                                  \
    X(heap_type_keys)                                                    \
    X(runtime_interpreters)                                              \
    X(runtime_gil)        /* of the GIL itself */                        \
    X(interpreter_gil)    /* of a pointer to it */                       \
    X(runtime_collecting) /* of the garbage collector's flag */          \
    X(interpreter_collecting)                                            \
    X(gil_holder)                                                        \
    X(interpreter_next)                                                  \
    X(interpreter_modules)                                               \
    X(interpreter_threads)                                               \
    X(thread_next)                                                       \
    X(thread_id)                                                         \
    X(thread_native_id)                                                  \
    X(thread_cframe)                                                     \
    X(thread_frame) /* zero: through the cframe */                       \
    X(cframe_frame)                                                      \
    X(cframe_previous)                                                   \
    X(frame_previous)                                                    \
    X(frame_code)                                                        \
    X(frame_instruction)                                                 \
    X(frame_owner) /* to 3.10: a byte that tells whether it runs */      \
    X(frame_generator)                                                   \
    X(frame_globals) /* only where code has no qualified name */         \
    X(frame_locals)                                                      \
    X(frame_copy) /* which of the code's copies it runs */               \
    X(code_first_line)                                                   \
    X(code_name)                                                         \
    X(code_file)                                                         \
    X(code_lines)                                                        \
    X(code_version)                                                      \
    X(code_bytecode) /* zero: the frame holds an index, not a pointer */ \
    X(code_copies)   /* without the GIL, each thread specialises its own */

struct python_layout {
#define PYTHON_MEMBER(name) __u16 name;
    PYTHON_OFFSETS(PYTHON_MEMBER)
    __u16 linkage;
    __u16 keeps_state_in_key;    /* a pthread key of each thread holds one of its states */
    __u16 frame_size, code_size; /* bytes that cover the fields we read in one go */
};

#define PYTHON_STRUCT_MAX 256   /* bounds code_size, and what we read of a thread's state */
#define PYTHON_FRAME_MAX 128    /* bounds frame_size */
#define PYTHON_REFERENCE_TAGS 7 /* from 3.14, in the low bits of a frame's pointers */
#define PYTHON_GIL_SIZE 216
#define PYTHON_GIL_LOCKED 8 /* this and the next: after the holder */
#define PYTHON_GIL_SWITCHES 16

/* Where an object's own fields begin; a length comes first in those that have one. */
PYTHON_INLINE __u64 python_header_size(const struct python_layout *layout)
{
    return layout->object_type + 8;
}

/* As far as we read a thread's state: its ids are the last that we need. */
PYTHON_INLINE __u64 python_state_size(const struct python_layout *layout)
{
    return (layout->thread_native_id ? layout->thread_native_id : layout->thread_id) + 8;
}

/* The characters of a str, or the bytes of a bytes. */
struct python_data {
    __u64 address, size;
    __u64 width; /* of a character; zero if the object is nothing that we can read */
};

/* As many bytes, from the object's length on, as tell where its data is. */
struct python_data_head {
    __u64 length, hash, rest;
};

PYTHON_INLINE struct python_data python_data_of(const struct python_layout *layout, __u64 object,
                                                const struct python_data_head *head, int is_string)
{
    if (!is_string)
        return (struct python_data){object + python_header_size(layout) + 16, head->length, 1};
    __u64 state = head->rest >> (layout->string_kind_shift & 31);
    __u64 width = state & 7, is_compact = state >> 3 & 1, is_ascii = state >> 4 & 1;
    return (struct python_data){
        object + (is_ascii ? layout->string_ascii_data : layout->string_wide_data),
        head->length * width, width * is_compact};
}

/* Addresses do not identify code objects: a freed one's is soon reused. The fingerprint is the
 * code's version where it has one, and else a digest of its first line and of the size and some
 * bytes of its name, file name and line table. */
#define PYTHON_DIGEST_BYTES 128

PYTHON_INLINE __u64 python_digest_word(__u64 digest, __u64 word)
{
    digest = (digest ^ word) * 0x9e3779b97f4a7c15ULL;
    return digest ^ (digest >> 29);
}

/* Names differ most at their end. A line table's start comes with the read of its head. */
PYTHON_INLINE __u64 python_digested_from(__u64 size, int is_string)
{
    return is_string && size > PYTHON_DIGEST_BYTES ? size - PYTHON_DIGEST_BYTES : 0;
}

/* `words` begins with the digested bytes, of `size` in all; what follows them does not matter. */
PYTHON_INLINE __u64 python_digest(__u64 size, const __u64 *words)
{
    __u64 digest = python_digest_word(0, size);
    for (__u64 i = 0; i < PYTHON_DIGEST_BYTES / 8 && i * 8 < size; i++) {
        if (size - i * 8 < 8)
            return python_digest_word(digest, words[i] << (64 - size % 8 * 8));
        digest = python_digest_word(digest, words[i]);
    }
    return digest;
}

PYTHON_INLINE __u32 python_fingerprint_of(__u64 first_line, __u64 name, __u64 file, __u64 lines)
{
    return python_digest_word(python_digest_word(python_digest_word(first_line, name), file),
                              lines);
}
