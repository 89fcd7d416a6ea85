/* The registers and the calling convention of x86-64. Included by machine.h. */
#pragma once

#define MACHINE_ELF EM_X86_64
#define MACHINE_NAME "x86-64"

enum {
    REGISTER_RESULT = 0,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_PC = 16,
    REGISTER_RETURN = REGISTER_PC, /* the column of the return address */
    REGISTER_COUNT = 17,
};

#define PRESERVED_REGISTERS            \
    {                                  \
        3, REGISTER_FP, 12, 13, 14, 15 \
    }
#define PRESERVED_COUNT 6
#define PRESERVED_MASK (REGISTER_BIT(3) | REGISTER_BIT(REGISTER_FP) | 0xfull << 12)

#define CALL_PUSHES 8 /* bytes */
#define CALL_MAX 8    /* the longest call, without the prefixes that change nothing */
#define INSTRUCTION_MAX 15
#define INSTRUCTION_CONTEXT 0

#define PROBE_TRAMPOLINE_SIZE 128

/* Functions to time probes on: the kernel emulates a push, and single-steps a move. */
#define CODE_ENTRY ""
#define CODE_ENTRY_SIZE 0
#define CODE_EMULATED "push %rbp; pop %rbp; ret"
#define CODE_STEPPED "mov %rdi, %rax; ret"
