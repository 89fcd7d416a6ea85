/* Finds the variables of a running Python frame: a function's arguments, locals and cells, or the
 * globals of a module's body. A sample tells which code a thread runs but not where its frames lie,
 * so this lists those anew. Nothing here asks whether the thread moved on meanwhile. */
#pragma once

#include "agent/python/value_slot.h"
#include "common/alloc.h"

#define PYTHON_VARIABLES_MAX 512 /* of one frame */

struct python_frame {
    uint64_t address, code;
};

/* The frames of a thread's state (see thread_states_find), innermost first. Returns how many, or
 * zero if there are more than `max` or their chain is broken. */
size_t python_list_frames(const struct python_memory *memory, uint64_t state,
                          struct python_frame *frames, size_t max);

/* The dict of the frame's globals, for python_find_item. */
uint64_t python_frame_globals(const struct python_memory *memory, struct python_frame frame);

/* A variable that has no value yet is found too; its slot reads as zero. */
bool python_find_variable(const struct python_memory *memory, struct python_frame frame,
                          const char *name, struct python_slot *slot);
/* Finds and reads at once; zero if it is not there. */
uint64_t python_variable(const struct python_memory *memory, struct python_frame frame,
                         const char *name);

struct python_variable {
    char *name;
    struct python_slot slot;
};

struct python_variables {
    ARRAY(struct python_variable) list; /* the arguments come first */
    size_t left_out;                    /* beyond the bound, or with a name that cannot be read */
    bool are_globals;                   /* or those of a class's body */
};

struct python_variables python_list_variables(const struct python_memory *memory,
                                              struct python_frame frame);
void python_variables_deinit(struct python_variables *variables);
