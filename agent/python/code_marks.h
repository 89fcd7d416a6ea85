/* Python code that tells us something about a thread or process by running. */
#pragma once

#include "agent/ring/stack.h"
#include "frameworks/rows.h"

/* Returns bits of enum code_mark. The code's library folder must be set. */
unsigned code_marks_of(const struct stack_code *code);
