/* The quick way up a stack. Nearly every caller stands at a call that earlier samples have shown,
 * and has a rule that needs only the stack and frame pointers. Such calls are kept by return
 * address, for all processes. Zero-initialise one to start. */
#pragma once

#include "agent/unwind/step.h"
#include "common/idmap.h"

struct caller_cache {
    ARRAY(struct known_call) calls; /* the first is a blank */
    struct idmap by_address;
};

void caller_cache_deinit(struct caller_cache *callers);

/* Adds the frame at `position`, which is after a call, and all up to the root: just those that
 * position_step would find. If a frame on the way needs more than this knows, it returns false, and
 * the stack ends before that frame. */
bool caller_cache_climb(struct caller_cache *callers, const struct unwind_input *input,
                        const struct position *position, struct native_stack *stack);
