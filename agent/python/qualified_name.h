/* Qualified names on Python 3.8 to 3.10, where a function has one but its code does not. */
#pragma once

#include "agent/python/objects.h"
#include "agent/ring/stack.h"

/* Searches the frame's module for the function that holds its code, and gives `code` that
 * function's name. Where none is found, the plain name stays. */
void python_qualify_name(const struct python_memory *memory,
                         const struct capture_python_frame *frame, struct stack_code *code);
