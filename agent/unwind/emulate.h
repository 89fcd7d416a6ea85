/* Finds a function's caller where there is no unwind information, by emulating a path through the
 * function (paths.h) on the sample's registers and stack. Only moves, additions and masks are
 * followed. Any other instruction makes its register unknown, and so does a read outside the copy
 * of the stack. No value is ever guessed, and neither the job nor the copy is written to. */
#pragma once

#include "agent/unwind/paths.h"
#include "agent/unwind/stack_copy.h"

/* Plays a path from where the callee stands through its return. */
bool emulate_return(struct path path, const struct stack_copy *stack,
                    const struct registers *callee, struct registers *caller);

#define SLOT_IN_REGISTER 0 /* the return address is still in the link register */

/* Plays a path from the function's entry, supposing that its return address lies at `slot`.
 * Succeeds only if that arrives at the very frame that the callee has. */
bool emulate_entry(struct path path, const struct stack_copy *stack, uint64_t slot,
                   const struct registers *callee, struct registers *caller);
