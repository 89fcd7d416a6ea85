/* Rebuilds a thread's native stack from its registers and a copy of its stack. It shows only
 * frames that it has reason to be sure of; docs/unwinding.md tells how. */
#pragma once

#include "agent/unwind/native_stack.h"

void unwind(const struct unwind_input *input, struct native_stack *stack);
