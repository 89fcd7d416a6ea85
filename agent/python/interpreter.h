/* The Python interpreter of one process: which of its runtimes is the live one, and what has been
 * learned of its code and threads. Zero-initialise one to start. */
#pragma once

#include "agent/code/address_space.h"
#include "agent/python/codes.h"
#include "agent/python/runtime.h"
#include "agent/python/thread_states.h"

struct python_candidate {
    struct python_runtime runtime;
    uint64_t bias;
};

struct interpreter {
    /* A program with Python linked in can also load a libpython, which then never starts. */
    ARRAY(struct python_candidate) candidates;
    bool is_confirmed;

    struct python_runtime runtime; /* of the chosen one */
    struct python_memory memory;   /* its target is what the source needs to read frames */
    struct python_codes codes;
    struct thread_states states;
};

/* For exec, and at the end. */
void interpreter_reset(struct interpreter *interpreter);
/* For fork; the child's is still blank. */
void interpreter_inherit(struct interpreter *child, const struct interpreter *parent);

/* Looks for a runtime in newly mapped code. */
void interpreter_consider(struct interpreter *interpreter, const struct mapping *mapping);
/* Before all the mappings are considered anew. */
void interpreter_doubt(struct interpreter *interpreter);

/* Chooses among the candidates. Returns whether the target has changed. */
bool interpreter_settle(struct interpreter *interpreter);

/* "Python 3.11.7", and what is wrong with it if anything is; NULL without Python. To be freed. */
char *interpreter_describe(const struct interpreter *interpreter);
