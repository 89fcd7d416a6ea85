/* The twin of chains_x86_64.S. None of these has usable unwind information. Each spins for as many
 * turns as its first argument; the second is a stale return address. */
#define BEGIN(name) .globl name; .type name, %function; .p2align 4; name: bti c
#define END(name) .size name, . - name
/* Wrecks the frame pointer, and puts the stale address in the link register. */
#define SPIN mov x30, x1; 1: mul x29, x29, x29; subs x0, x0, #1; b.ne 1b
/* Jumps to the next line in a way that no reader of the code can follow. */
#define HIDDEN_JUMP adr x9, 9f; br x9; 9: bti j
#define SAVE paciasp; stp x29, x30, [sp, #-16]!
#define RETURN ldp x29, x30, [sp], #16; autiasp; ret

    .text

/* Its frame is never written, so it still holds whatever earlier calls left there. The frame's
 * size is too odd for an immediate operand. */
BEGIN(bare_plain)
    SAVE
    str x19, [sp, #-16]!
    mov x12, #0x1410
    sub sp, sp, x12
    mov x19, #0
    SPIN
    mov x12, #0x1410
    add sp, sp, x12
    ldr x19, [sp], #16
    RETURN
END(bare_plain)

/* As math kernels do: aligns the stack, and keeps the old pointer only in the new frame. */
BEGIN(bare_aligned)
    SAVE
    mov x10, sp
    sub x9, sp, #0x3000
    and sp, x9, #-4096
    str x10, [sp, #0x40]
    mov x10, #0
    SPIN
    ldr x10, [sp, #0x40]
    mov sp, x10
    RETURN
END(bare_aligned)

/* Keeps a frame pointer, and calls on through a function that saves only its return address. */
BEGIN(bare_outer)
    SAVE
    mov x29, sp
    sub sp, sp, #0x110
    bl bare_frameless
    mov sp, x29
    RETURN
END(bare_outer)

BEGIN(bare_frameless)
    str x30, [sp, #-16]!
    bl bare_plain
    ldr x30, [sp], #16
    ret
END(bare_frameless)

/* No way to its return can be found, so only its prologue tells the frame's size. */
BEGIN(bare_no_way_out)
    SAVE
    sub sp, sp, #0x400
    str x1, [sp]
    SPIN
    HIDDEN_JUMP
    add sp, sp, #0x400
    RETURN
END(bare_no_way_out)

/* Neither end can be reached from its loop. */
BEGIN(bare_hopeless)
    SAVE
    sub sp, sp, #0x400
    HIDDEN_JUMP
    SPIN
    HIDDEN_JUMP
    add sp, sp, #0x400
    RETURN
END(bare_hopeless)

/* Has unwind information which claims that its return address stays in the link register. */
BEGIN(bare_liar)
    .cfi_startproc
    SAVE
    stp x1, x1, [sp, #-16]!
    SPIN
    add sp, sp, #16
    RETURN
    .cfi_endproc
END(bare_liar)

/* The only visible way on is a call that never returns, and after it comes another function. */
BEGIN(bare_dead_end)
    SAVE
    stp x1, x1, [sp, #-16]!
    SPIN
    cbnz x0, 2f
    HIDDEN_JUMP
    add sp, sp, #16
    RETURN
2:  bl abort
END(bare_dead_end)
bare_neighbour:
    ret

/* How deep its stack is depends on how far its loops have come. */
BEGIN(bare_pusher)
    lsr x0, x0, #6
3:  mov x2, #32
1:  stp x1, x1, [sp, #-16]!
    subs x2, x2, #1
    b.ne 1b
    mov x2, #32
2:  ldp x3, x4, [sp], #16
    subs x2, x2, #1
    b.ne 2b
    subs x0, x0, #1
    b.ne 3b
    ret
END(bare_pusher)

/* The rest have no twin. Each leaves its return address in the link register, has a frame all the
 * same, and writes v30, which is not x30. */
#define LEAF_SPIN stp x1, x1, [sp]; 1: fmov d30, x0; ldr q30, [sp]; subs x0, x0, #1; b.ne 1b

BEGIN(bare_leaf)
    stp d8, d9, [sp, #-64]!
    LEAF_SPIN
    ldp d8, d9, [sp], #64
    ret
END(bare_leaf)

BEGIN(bare_shut_leaf)
    sub sp, sp, #64
    LEAF_SPIN
    HIDDEN_JUMP
    add sp, sp, #64
    ret
END(bare_shut_leaf)

/* The size of its frame depends on the processor. */
    .arch_extension sve
BEGIN(bare_scalable)
    addvl sp, sp, #-3
    LEAF_SPIN
    addvl sp, sp, #3
    ret
END(bare_scalable)

/* The same, with a true rule: the CFA is sp + 24 * VG. Neither end can be reached. */
BEGIN(bare_scalable_by_rule)
    .cfi_startproc
    addvl sp, sp, #-3
    .cfi_escape 0x0f, 8, 0x8f, 0, 0x92, 46, 0, 0x48, 0x1e, 0x22
    HIDDEN_JUMP
    LEAF_SPIN
    HIDDEN_JUMP
    addvl sp, sp, #3
    .cfi_def_cfa sp, 0
    ret
    .cfi_endproc
END(bare_scalable_by_rule)

/* Copied into anonymous memory. The two differ only in the size of their frames. */
#define JIT_CODE(name, frame) .globl name, name##_end; .p2align 2; name: \
    SAVE; sub sp, sp, frame; SPIN; add sp, sp, frame; RETURN; name##_end:

    .section .rodata
JIT_CODE(jit_small, 0x100)
JIT_CODE(jit_large, 0x400)

    .section .note.GNU-stack, "", %progbits
