/* Applies any `.eh_frame` rule, expressions included: those of signal frames, PLT stubs and
 * realigned stacks. Register numbers, depth and memory reads are all bounded. */
#pragma once

#include "agent/unwind/fde_rules.h"
#include "agent/unwind/stack_copy.h"

bool fde_evaluate(const struct fde_rules *rules, uint64_t return_column,
                  const struct stack_copy *stack, const struct registers *callee,
                  struct registers *caller);
