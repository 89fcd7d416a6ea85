/* Whether Python code can have been made from a text, for when the file's dates leave that open.
 * An edit that moves no word and no instruction, such as of one digit, goes unseen. */
#pragma once

#include "agent/ring/stack.h"

#include <sys/stat.h>

/* From Python 3.11, code notes where each expression starts and ends. */
bool source_fits_columns(const struct stack_code *code, struct span text);

/* Whether a .pyc was made from a file of this size and date. */
bool source_was_compiled_to(const struct stat *source, struct span compiled);
bool source_compiled_has(const struct stack_code *code, struct span compiled);
