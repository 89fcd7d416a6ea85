/* The variables of a thread's frames at the window's end, where the agent was given --locals.
 *
 * The agent reads values at other moments than stacks. So a record counts only while it can still
 * be true: that of a still thread until its wait ends, and any other for a few seconds. And its
 * frames are given only to those of the stack that have the same function at the same depth. */
#pragma once

#include "common/ring_locals.h"
#include "viewer/analysis/analysis.h"

struct frame_locals {
    uint32_t node;                          /* in the thread's stack */
    ARRAY(struct variable_entry) variables; /* their bytes are the profile's, and are not clean */
    uint64_t left_out;
};

struct thread_locals {
    ARRAY(struct frame_locals) frames; /* outermost first */
    bool is_still;
    size_t frames_unknown; /* of the user's, which have no entry above */
    uint64_t digest;       /* the same for threads that have the same values; zero for none */
};

/* Empty if the thread's run has no variables. It lasts until the profile is next read. */
struct thread_locals thread_locals_of(const struct analysis *analysis, uint32_t thread);
void thread_locals_deinit(struct thread_locals *locals);

/* 17, 'train', list of 3, Tensor, changing (was 412); as clean text. */
void variable_add_value(const struct variable_entry *variable, struct buffer *out);
double variable_float(const struct variable_entry *variable);
