/* Where each thread's interpreter state lies, for processes with more threads than a walker will
 * search by itself. An answer is only a hint, to be checked. Zero-initialise one to start. */
#pragma once

#include "agent/python/objects.h"
#include "common/alloc.h"
#include "common/idmap.h"

struct thread_state {
    uint64_t thread_pointer;
    uint64_t state; /* zero: looked for, and it had none */
};

struct thread_states {
    struct idmap by_pointer;
    ARRAY(struct thread_state) known;
    uint64_t surveyed_at;
};

void thread_states_deinit(struct thread_states *states);

uint64_t thread_states_get(const struct thread_states *states, uint64_t thread_pointer);
void thread_states_put(struct thread_states *states, uint64_t thread_pointer, uint64_t state);

/* Reads the interpreter's whole list, for the sake of a thread that was not found; but seldom
 * again for the same one, which may have no state at all. Returns whether it did. */
bool thread_states_survey(struct thread_states *states, const struct python_memory *memory,
                          uint64_t thread_pointer);

/* A state that names this thread, after a survey if need be; or zero. */
uint64_t thread_states_find(struct thread_states *states, const struct python_memory *memory,
                            uint64_t thread_pointer);

/* The name of the threading.Thread in a frame of its start-up code, or NULL. To be freed. */
char *python_thread_name(const struct python_memory *memory, uint64_t frame);
