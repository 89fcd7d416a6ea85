/* What the unwinder knows of the processor: its registers, by their DWARF numbers, and what an
 * instruction does to them and to the flow of control. This is x86-64. */
#pragma once

#include "common/cursor.h"

#include <elf.h>

#define MACHINE_ELF EM_X86_64
#define MACHINE_NAME "x86-64"

enum {
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16, /* also the column of the return address */
    REGISTER_COUNT = 17,
    REGISTER_NONE = 31, /* never known */
};

#define PRESERVED_REGISTERS            \
    {                                  \
        3, REGISTER_FP, 12, 13, 14, 15 \
    }
#define PRESERVED_COUNT 6
#define PRESERVED_MASK (1u << 3 | 1u << REGISTER_FP | 0xfu << 12)

#define WORD 8
#define CALL_ALIGNMENT 16 /* of the stack pointer at a call, by the ABI */
#define INSTRUCTION_MAX 15
#define CALL_MAX 8 /* the longest call, without the prefixes that change nothing */

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known;
    bool after_call; /* the program counter is a return address */
};

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1u << number;
}

enum effect_kind {
    EFFECT_SET,    /* to = from + value */
    EFFECT_ADD,    /* to += from * value */
    EFFECT_MASK,   /* to &= value */
    EFFECT_LOAD,   /* to = memory[from + value] */
    EFFECT_STORE,  /* memory[to + value] = from */
    EFFECT_FORGET, /* the registers in the mask `value` change in a way that we do not follow */
    EFFECT_CALL,
};

struct effect {
    uint8_t kind, to, from;
    int32_t value;
};

enum flow {
    FLOW_NEXT,
    FLOW_PADDING,
    FLOW_ENTRY, /* marks where a function may be entered */
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN, /* or a jump that leaves for another module, and so returns for us */
    FLOW_STOP,   /* a trap, or a jump that we cannot follow */
};

enum target_kind {
    TARGET_UNKNOWN,
    TARGET_DIRECT,
    TARGET_POINTER, /* `target` is the address of a word that holds the destination */
};

struct instruction {
    uint8_t length, flow, target_kind, effect_count;
    uint64_t target;
    struct effect effects[2];
};

bool machine_decode(struct span bytes, uint64_t address, struct instruction *instruction);

/* Finds a call that ends where `bytes` do, at `address`. */
bool machine_decode_call_before(struct span bytes, uint64_t address, struct instruction *call);
