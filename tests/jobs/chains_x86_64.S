/* Functions that are hard to leave, for chains.c. None has usable unwind information, and none
 * keeps a frame pointer unless it says so. Each spins for as many turns as its first argument. */
#define BEGIN(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name
#define SPIN 1: imul %rbp, %rbp; dec %rdi; jnz 1b
/* Jumps to the next line in a way that no reader of the code can follow. */
#define HIDDEN_JUMP lea 9f(%rip), %rax; jmp *%rax; 9:

    .text

/* Its frame is never written, so it still holds whatever earlier calls left there. */
BEGIN(bare_plain)
    push %rbp
    push %rbx
    sub $0x408, %rsp
    xor %ebx, %ebx
    SPIN
    add $0x408, %rsp
    pop %rbx
    pop %rbp
    ret
END(bare_plain)

/* As math kernels do: aligns the stack, and keeps the old pointer only in the new frame. */
BEGIN(bare_aligned)
    push %rbp
    mov %rsp, %r10
    sub $0x3000, %rsp
    and $-4096, %rsp
    mov %r10, 0x40(%rsp)
    xor %r10d, %r10d
    SPIN
    mov 0x40(%rsp), %rsp
    pop %rbp
    ret
END(bare_aligned)

/* Keeps a frame pointer, and calls on through a function without any frame. */
BEGIN(bare_outer)
    push %rbp
    mov %rsp, %rbp
    push %r12
    sub $0x108, %rsp
    call bare_frameless
    mov -8(%rbp), %r12
    leave
    ret
END(bare_outer)

BEGIN(bare_frameless)
    call bare_plain
    ret
END(bare_frameless)

/* No way to its return can be found, so only its prologue tells the frame's size. */
BEGIN(bare_no_way_out)
    push %rbp
    sub $0x400, %rsp
    SPIN
    HIDDEN_JUMP
    add $0x400, %rsp
    pop %rbp
    ret
END(bare_no_way_out)

/* Neither end can be reached from its loop. */
BEGIN(bare_hopeless)
    push %rbp
    sub $0x400, %rsp
    HIDDEN_JUMP
    SPIN
    HIDDEN_JUMP
    add $0x400, %rsp
    pop %rbp
    ret
END(bare_hopeless)

/* The next two put their second argument, a stale return address, where a careless reading would
 * find it. This one has unwind information which claims that it never touches the stack. */
BEGIN(bare_liar)
    .cfi_startproc
    push %rbp
    push %rsi
    push %rsi
    SPIN
    add $16, %rsp
    pop %rbp
    ret
    .cfi_endproc
END(bare_liar)

/* The only visible way on is a call that never returns, and after it comes another function. */
BEGIN(bare_dead_end)
    push %rbp
    push %rsi
    push %rsi
    SPIN
    test %rdi, %rdi
    jnz 2f
    HIDDEN_JUMP
    add $16, %rsp
    pop %rbp
    ret
2:  call abort@PLT
END(bare_dead_end)
bare_neighbour:
    ret

/* How deep its stack is depends on how far its loops have come. */
BEGIN(bare_pusher)
    shr $6, %rdi
3:  mov $32, %ecx
1:  push %rsi
    dec %ecx
    jnz 1b
    mov $32, %ecx
2:  pop %rax
    dec %ecx
    jnz 2b
    dec %rdi
    jnz 3b
    ret
END(bare_pusher)

/* Copied into anonymous memory. The two differ only in the size of their frames. */
#define JIT_CODE(name, frame) .globl name, name##_end; name: \
    push %rbp; sub $frame, %rsp; SPIN; add $frame, %rsp; pop %rbp; ret; name##_end:

    .section .rodata
JIT_CODE(jit_small, 0x100)
JIT_CODE(jit_large, 0x400)

    .section .note.GNU-stack, "", @progbits
