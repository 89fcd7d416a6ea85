/* The names, files and line tables of a process's code objects, each copied once: the object may
 * be freed long before anyone looks at the profile. Zero-initialise one to start. */
#pragma once

#include "agent/python/objects.h"
#include "agent/ring/stack.h"
#include "common/idmap.h"

struct python_code {
    struct stack_code described;
    bool is_hidden; /* the interpreter's own, and no part of a traceback either */
};

struct python_codes {
    struct idmap by_identity;
    ARRAY(struct python_code *) known;
    size_t bytes;
};

void python_codes_clear(struct python_codes *codes);
/* Starts again if the copies have outgrown their bound. Call it only between samples. */
void python_codes_trim(struct python_codes *codes);

/* NULL if the code that the frame ran is gone. */
struct python_code *python_codes_find(struct python_codes *codes,
                                      const struct python_memory *memory,
                                      const struct capture_python_frame *frame);
