/* What the BPF programs and the agent tell each other. Both are built together, so this is no
 * stable interface. */
#pragma once

#include <linux/types.h>

#define CAPTURE_KERNEL_FRAMES 127 /* the default of kernel.perf_event_max_stack */
#define CAPTURE_PYTHON_FRAMES 640
#define CAPTURE_PYTHON_SEARCH 64 /* thread states that BPF searches; the agent does the rest */
#define CAPTURE_RETURN_PROBES 8
#define CAPTURE_REGISTERS 17 /* in DWARF's order */
#define CAPTURE_PAGE 4096
#define CAPTURE_STACK_MAX (512 << 10)
#define CAPTURE_TARGETS 4096

/* How a Python version ties its frames to the C stack. */
enum python_linkage {
    PYTHON_CFRAME_COUNTED, /* 3.10: a `cframe` per running frame, which does not name it */
    PYTHON_CFRAME_NAMED,   /* 3.11: a `cframe` per entry, naming its innermost frame */
    PYTHON_ENTRY_FRAME,    /* 3.12 on: a frame on the C stack, within the chain itself */
};

/* Byte offsets into CPython's structures. Zero where the comment allows: not in this version. */
struct python_layout {
    __u16 linkage;
    __u16 runtime_interpreters;
    __u16 interpreter_next, interpreter_threads;
    __u16 thread_next, thread_id;
    __u16 thread_cframe; /* or zero */
    __u16 thread_frame;  /* or zero: through the cframe */
    __u16 cframe_frame, cframe_previous;
    __u16 frame_size; /* bytes that cover the fields below */
    __u16 frame_previous, frame_code, frame_instruction;
    __u16 frame_owner;     /* 3.10: the depth of its value stack, which is -1 while it runs */
    __u16 frame_generator; /* or zero: only needed where `cframe`s are counted */
    __u16 frame_globals;   /* or zero: only needed where code has no qualified name */
    __u16 code_size;
    __u16 code_first_line, code_name, code_file, code_lines;
    __u16 code_version;  /* or zero */
    __u16 code_bytecode; /* or zero: the frame holds an index, not a pointer */
    __u16 string_ascii_data, string_wide_data;
};

/* The same in all supported versions. */
#define PYTHON_OBJECT_TYPE 8
#define PYTHON_OBJECT_LENGTH 16
#define PYTHON_BYTES_DATA 32
#define PYTHON_STRING_STATE 32
#define PYTHON_STRING_WIDTH(state) (((state) >> 2) & 7)
#define PYTHON_STRING_IS_COMPACT(state) (((state) >> 5) & 1)
#define PYTHON_STRING_IS_ASCII(state) (((state) >> 6) & 1)
#define PYTHON_OWNED_BY_C_STACK 3
#define PYTHON_310_EVALUATING 0xff
#define PYTHON_STRUCT_MAX 256 /* bounds frame_size and code_size */

/* The value of the map of profiled processes. */
struct capture_target {
    __u64 python_runtime;   /* zero: no Python frames are read */
    __u64 python_code_type; /* zero if it is not known */
    __u32 python_epoch;     /* echoed by samples, to tell those made with an outdated value */
    struct python_layout python;
};

/* The key of the map of Python thread states. */
struct capture_thread {
    __u64 pid;
    __u64 thread_pointer; /* also its pthread id */
};

struct capture_python_frame {
    __u64 code;
    /* An address inside the native frame that runs this one; zero: as for its caller. */
    __u64 anchor;
    __u64 globals;
    __u32 fingerprint;
    __u32 instruction : 31; /* byte offset plus one; zero before the first instruction */
    __u32 suspended : 1;    /* a generator that throw() passes through, with no record of its own */
};

enum capture_flag {
    CAPTURE_NO_USER_STACK = 1 << 0,  /* an exiting thread, or one that lives in the kernel */
    CAPTURE_MAIN_STACK = 1 << 1,     /* the copy ends where the process's first stack does */
    CAPTURE_PYTHON_CUT = 1 << 2,     /* there are more Python frames than were taken */
    CAPTURE_PYTHON_BROKEN = 1 << 3,  /* the chain of Python frames could not be read to its end */
    CAPTURE_PYTHON_UNFOUND = 1 << 4, /* the search for the thread's state gave up */
};

/* A return address that the kernel has replaced with its return-probe trampoline. */
struct capture_return_probe {
    __u64 slot, address;
};

/* A record of the BPF ring buffer. It is cut short after the Python frames in use, and the copy
 * of the user stack follows at `stack_offset`. All frames run from the innermost outwards. */
struct capture_sample {
    __u64 time;
    __u32 pid, tid; /* in the agent's PID namespace */
    char thread_name[16];
    __u32 flags;
    __u32 python_epoch;
    __u32 kernel_count, python_count;
    __u32 anchor_count; /* with PYTHON_CFRAME_COUNTED, anchors are a list of their own */
    __u32 probe_count;
    __u32 stack_offset, stack_size;
    __u64 stack_address;
    __u64 thread_pointer;
    __u64 registers[CAPTURE_REGISTERS];
    __u64 trampoline;
    struct capture_return_probe probes[CAPTURE_RETURN_PROBES];
    __u64 kernel[CAPTURE_KERNEL_FRAMES];
    struct capture_python_frame python[CAPTURE_PYTHON_FRAMES];
};

/* Addresses do not identify code objects: a freed one's is soon reused. The fingerprint is the
 * code's version where it has one, and else a digest of its first line and of the last bytes of
 * its name, file name and line table. */
#define PYTHON_DIGEST_BYTES 128

static inline __attribute__((always_inline)) __u64 python_digest_word(__u64 digest, __u64 word)
{
    digest = (digest ^ word) * 0x9e3779b97f4a7c15ULL;
    return digest ^ (digest >> 29);
}

/* `tail` holds the last bytes of `size` in all, padded with zeros to a whole word. */
static inline __attribute__((always_inline)) __u64 python_digest(__u64 digest, __u64 size,
                                                                 const __u64 *tail)
{
    digest = python_digest_word(digest, size);
    for (__u64 i = 0; i < PYTHON_DIGEST_BYTES / 8 && i * 8 < size; i++)
        digest = python_digest_word(digest, tail[i]);
    return digest;
}

#define CAPTURE_SYMBOL_SIZE 256
