/* Makes one stack of a captured sample: unwinds the native frames, sets the Python frames among
 * them in true order, and adds the kernel's. The frames last until the next call.
 * Zero-initialise one to start. */
#pragma once

#include "agent/python/interpreter.h"
#include "agent/unwind/caller_cache.h"

#define STACK_MARKERS_MAX 4 /* besides a gap for each native frame */
#define STACK_FRAMES_MAX \
    (2 * NATIVE_FRAMES_MAX + CAPTURE_PYTHON_FRAMES + CAPTURE_KERNEL_FRAMES + STACK_MARKERS_MAX)

struct stack_builder {
    struct caller_cache callers;
    struct native_stack native;
    uint16_t holders[CAPTURE_PYTHON_FRAMES];
    struct stack_frame frames[STACK_FRAMES_MAX]; /* filled from the end */
    size_t first;
    unsigned marks, outermost_marks; /* enum code_mark, of the last stack's code */
    bool is_inconsistent, is_python_only;
    bool python_came_late; /* for the native frames of a library */
};

void stack_builder_deinit(struct stack_builder *builder);

/* Sets the frames and count of `stack`. */
void stack_build(struct stack_builder *builder, struct address_space *space,
                 struct interpreter *interpreter, const struct capture_sample *sample,
                 struct stack_sample *stack);
