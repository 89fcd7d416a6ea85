/* Applies any `.eh_frame` rule, expressions included: those of signal frames, PLT stubs and
 * realigned stacks. Register numbers, depth and memory reads are all bounded. */
#pragma once

#include "agent/unwind/stack_copy.h"

#include <elfutils/libdw.h>

bool dwarf_frame_apply(Dwarf_Frame *frame, const struct stack_copy *stack,
                       const struct registers *callee, struct registers *caller);
