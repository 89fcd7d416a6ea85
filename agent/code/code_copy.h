/* Pages copied from code that exists only in the target's memory, as a JIT compiler's does.
 * Such code can be rewritten in place, so the copy can be checked against the original. */
#pragma once

#include "common/alloc.h"
#include "common/cursor.h"

#include <sys/types.h>

struct code_page;

struct code_copy {
    pid_t pid;
    uint64_t start, size;
    ARRAY(struct code_page *) pages;
};

void code_copy_deinit(struct code_copy *copy);

/* Reads from `offset` into the code. Returns how many bytes there were. */
size_t code_copy_read(struct code_copy *copy, uint64_t offset, uint8_t *out, size_t size);

/* Returns whether all that was ever read still holds. If not, the copy starts afresh. */
bool code_copy_verify(struct code_copy *copy);
