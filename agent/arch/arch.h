/* What the unwinder knows of the processor: its registers, by their DWARF numbers, and what an
 * instruction does to them and to the flow of control. */
#pragma once

#include "common/cursor.h"

#include <elf.h>

#define SYSTEM_CALL_ARGUMENTS 6

#ifdef __aarch64__
#include "agent/arch/arm64_abi.h"
#else
#include "agent/arch/x86_64_abi.h"
#endif

#define WORD 8
#define CALL_ALIGNMENT 16 /* of the stack pointer at a call, by the ABI */
#define HAS_LINK_REGISTER (CALL_PUSHES == 0)

#define REGISTER_NONE 63 /* never known */
#define REGISTER_BIT(number) (1ull << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_COUNT) - 1)

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint64_t known;
    bool after_call; /* the program counter is a return address */
};

static inline bool register_is_known(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= REGISTER_BIT(number);
}

static inline void register_forget(struct registers *registers, unsigned number)
{
    registers->known &= ~REGISTER_BIT(number);
}

/* Moves a return address from that register to the program counter, if it is known. */
static inline bool register_take_return(struct registers *registers, unsigned number)
{
    if (!register_is_known(registers, number))
        return false;
    register_forget(registers, number);
    register_set(registers, REGISTER_PC, registers->value[number]);
    return true;
}

enum effect_kind {
    EFFECT_CONSTANT, /* to = value */
    EFFECT_SET,      /* to = from + value */
    EFFECT_ADD,      /* to += from * value */
    EFFECT_MASK,     /* to = from & value */
    EFFECT_LOAD,     /* to = memory[from + value] */
    EFFECT_STORE,    /* memory[to + value] = from */
    EFFECT_FORGET,   /* the registers in the mask `value` change in a way that we do not follow */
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
    struct effect effects[3];
};

static inline bool instruction_add(struct instruction *instruction, enum effect_kind kind,
                                   uint8_t to, uint8_t from, int64_t value)
{
    instruction->effects[instruction->effect_count++] =
        (struct effect){kind, to, from, (int32_t)value};
    return true;
}

/* Of the instruction that begins `at` bytes into `bytes`. It may look at INSTRUCTION_CONTEXT bytes
 * on either side. */
bool arch_decode(struct span bytes, size_t at, uint64_t address, struct instruction *instruction);

/* Finds a call that ends where `bytes` do, at `address`. */
bool arch_decode_call_before(struct span bytes, uint64_t address, struct instruction *call);

/* Whether the kernel would run the instruction that `bytes` begin with just as the processor does,
 * if a probe lay on it. */
bool arch_can_probe(struct span bytes, bool has_shadow_stack);

/* Whether a probe on that instruction, which `bytes` begin with, needs no single step. */
bool arch_emulates(struct span bytes, const struct instruction *instruction);
bool arch_is_system_call(struct span bytes);

/* A return address without what pointer authentication has added. */
uint64_t arch_strip_signature(uint64_t address);

/* For a register that rules may name, but that no sample holds since it never changes. */
bool arch_fixed_register(uint64_t number, uint64_t *value);

/* If that instruction is of a signal trampoline that has no rules: how far above the stack pointer
 * the interrupted registers lie, in our order. Else zero. */
size_t arch_signal_frame(struct span bytes, size_t at);
