/* The bytes of a thread's stack as they were at a sample. */
#pragma once

#include "agent/arch/arch.h"

struct stack_copy {
    uint64_t address;
    struct span bytes;
};

static inline uint64_t stack_copy_end(const struct stack_copy *stack)
{
    return stack->address + stack->bytes.size;
}

static inline bool stack_copy_word(const struct stack_copy *stack, uint64_t address, uint64_t *word)
{
    struct cursor cursor = cursor_at(stack->bytes, address - stack->address);
    *word = cursor_uint(&cursor, WORD);
    return !cursor.failed;
}

/* Another CPU has made the copy, and each frame's place in it depends on the one before. Asking for
 * all of it at once is quicker than waiting for each part in turn. */
static inline void stack_copy_prefetch(const struct stack_copy *stack)
{
    enum {
        CACHE_LINE = 64,
        PREFETCHED_MAX = 32 << 10
    };
    for (size_t at = 0; at < stack->bytes.size && at < PREFETCHED_MAX; at += CACHE_LINE)
        __builtin_prefetch(stack->bytes.data + at, 0, 2);
}

/* Sets a register from the stack, or else makes it unknown. */
static inline void register_load(struct registers *registers, unsigned number,
                                 const struct stack_copy *stack, uint64_t address)
{
    register_forget(registers, number);
    registers->known |= (uint64_t)stack_copy_word(stack, address, &registers->value[number])
                        << number;
}
