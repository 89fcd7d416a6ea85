/* Works out which native frame runs each Python frame, so that both fit into one stack. From 3.10,
 * every entry to the interpreter leaves a record on the C stack. Its address is the Python frame's
 * *anchor*, and the native frame in which that lies is its *holder*. Before 3.10, Python frames are
 * paired in order with those of the interpreter's main loop. A frame without an anchor runs where
 * its caller does. Outer frames whose holders were not unwound get none, and the stack then has a
 * gap. */
#pragma once

#include "agent/python/runtime.h"
#include "agent/unwind/native_stack.h"

/* Sets `holders[i]` to the index of the native frame for Python frame `i`, or to `native->count`
 * where that frame was not recovered. The indexes never fall. */
void python_interleave(const struct capture_sample *sample, const struct python_runtime *runtime,
                       const struct native_stack *native, uint16_t *holders);

/* For Python frames that were read after the stack was copied: how many of the innermost must be
 * left out, so that each of the rest is still in the call that it was making then. */
size_t python_count_moved(const struct capture_sample *sample, const struct python_runtime *runtime,
                          const struct native_stack *native, const uint16_t *holders);

/* Before 3.10, a subinterpreter's frames bear the id of the thread that created it, whoever runs
 * them. Returns how many of the innermost are such, and have no native frames to show for it. */
size_t python_count_lent(const struct capture_sample *sample, const struct python_runtime *runtime,
                         const struct native_stack *native);

/* Those inside the innermost Python frame, other than the interpreter's and the C library's. */
size_t python_count_library_frames(const struct python_runtime *runtime,
                                   const struct native_stack *native);

/* An address inside a running frame of the interpreter, or zero. */
uint64_t python_innermost_anchor(const struct capture_sample *sample, enum python_linkage linkage);

/* Whether the frame is in the body of the interpreter's main loop. */
bool python_is_evaluator(const struct python_runtime *runtime, const struct native_frame *frame);
