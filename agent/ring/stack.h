/* A sample as the encoder takes it, and the things that it refers to. Each such thing embeds a
 * ring_ref, in which the encoder notes the id that it has in the current chunk. */
#pragma once

#include "common/alloc.h"
#include "common/symbols.h"
#include "ring_format.h"

/* Zero it when its owner changes, to have the owner defined anew. */
struct ring_ref {
    uint32_t stamp;
    uint32_t id;
};

/* Where raw names come from when a reader could not find them itself. */
struct namer {
    struct symbol (*find)(void *context, uint64_t address, uint64_t floor);
    void *context;
};

struct stack_process {
    struct ring_ref ref;
    uint32_t pid;
    uint32_t python_version; /* as PY_VERSION_HEX, or zero */
    char name[16];
    char *command;
};

struct stack_trail {
    uint64_t frame_key;
    uint32_t node;
};

struct stack_thread {
    struct ring_ref ref;
    struct stack_process *process;
    uint32_t tid;
    char name[16];
    /* The encoder's notes. The owner frees `trail`. */
    uint32_t process_id;
    ARRAY(struct stack_trail) trail; /* the last stack, most of which the next one will share */
};

struct stack_module {
    struct ring_ref ref;
    uint32_t flags; /* enum ring_module_flag */
    char *path;
    struct span build_id;
    uint64_t file_size, file_time;
    uint64_t base;      /* added to addresses for display: where code without a file lies */
    struct namer namer; /* set only where names must go into the ring */
};

struct stack_code {
    struct ring_ref ref;
    enum ring_line_table line_format;
    uint32_t first_line;
    char *name, *file;
    struct span lines;
};

#define STACK_ADDRESS_BITS 40 /* of a native frame's address within its module */

struct stack_frame {
    uint8_t kind;  /* enum ring_frame_kind */
    uint8_t flags; /* enum ring_native_flag */
    union {
        struct stack_module *module;
        struct stack_code *code;
    };
    /* Native and kernel: inside the instruction. Python: its byte offset plus one, or zero. */
    uint64_t address;
    uint64_t start; /* native: of the function */
};

struct stack_sample {
    struct stack_thread *thread;
    uint64_t time, weight;
    const struct stack_frame *frames; /* outermost first */
    size_t count;
};
