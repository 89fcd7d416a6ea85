/* Copies of a running interpreter's strings and bytes. They may be freed as we read, so what comes
 * back is bounded and well-formed, but only true if the caller checks. */
#pragma once

#include "capture.h"
#include "common/buffer.h"

#include <sys/types.h>

struct python_memory {
    pid_t pid;
    struct capture_target target;
};

/* Each adds the object to `*digest`, as BPF does. The caller frees the result; NULL on failure. */
char *python_copy_string(const struct python_memory *memory, uint64_t object, uint64_t *digest);
uint8_t *python_copy_bytes(const struct python_memory *memory, uint64_t object, size_t *size,
                           uint64_t *digest);

/* The state of each thread that has one. Stops at a bound, as the list may be changing. */
void python_each_thread(const struct python_memory *memory,
                        void (*visit)(void *context, uint64_t thread_pointer, uint64_t state),
                        void *context);
