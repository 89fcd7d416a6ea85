/* One step from a frame to its caller, by the methods that give an exact answer. It tries the rule
 * in `.eh_frame`, then emulating the function up to its return, then emulating it from its entry. A
 * caller is accepted only if it lies above its callee and just after a call, unless a signal
 * interrupted it. */
#pragma once

#include "agent/unwind/native_stack.h"
#include "agent/unwind/unwind_rule.h"

/* A frame, and what is known of the code that it stands in. */
struct position {
    struct registers registers;
    struct module *module; /* NULL outside any code that we know of */
    uint64_t bias, address;
    struct unwind_rule rule;
};

/* Fills in the rest from the registers. For a return address, also checks that it can be one. */
bool position_locate(const struct unwind_input *input, struct position *position);
/* The same, for a word that may be a return address. No other register is known. */
bool position_suppose(const struct unwind_input *input, uint64_t address, uint64_t sp,
                      struct position *candidate);
/* For a frame whose rule says that it is a root. */
bool root_can_stand_at(const struct unwind_input *input, uint64_t sp);
bool position_is_root(const struct unwind_input *input, const struct position *position);

/* For a frame with no caller to be found: whether it is a new thread's, just back from `clone`.
 * Parent and child both stand there, so it may have no rule, but the child's branch leads to one
 * that marks a root. */
bool position_is_about_to_be_root(const struct position *position);

bool position_step(const struct unwind_input *input, const struct position *callee,
                   struct position *caller);

/* Where the call that returns to `address` in a module leads, through any PLT stub. Zero if the
 * instruction alone does not tell. */
uint64_t call_destination(const struct unwind_input *input, struct module *module, uint64_t bias,
                          uint64_t address);
