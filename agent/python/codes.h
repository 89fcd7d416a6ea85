/* The names, files and line tables of a process's code objects, each copied once: the object may
 * be freed long before anyone looks at the profile. Zero-initialise one to start. */
#pragma once

#include "agent/process/allowance.h"
#include "agent/python/objects.h"
#include "agent/ring/stack.h"
#include "common/idmap.h"

/* Code that tells us something by running. */
enum code_mark {
    CODE_HIDDEN = 1 << 0,        /* the interpreter's own, and no part of a traceback either */
    CODE_STARTS_THREAD = 1 << 1, /* its first variable is the threading.Thread */
    CODE_LOADS_DATA = 1 << 2,    /* the loop of a DataLoader's worker process */
};

struct python_code {
    struct stack_code described;
    unsigned marks;
};

struct python_codes {
    struct idmap by_identity;
    ARRAY(struct python_code *) known;
    size_t bytes;
    struct allowance allowance; /* for reading them ourselves */
    uint32_t clearings;         /* after one, pointers to the copies are dead */
};

void python_codes_clear(struct python_codes *codes);
/* Starts again if the copies have outgrown their bound. Call it only between samples. */
void python_codes_trim(struct python_codes *codes);

/* Takes a copy that the source made. */
void python_codes_add(struct python_codes *codes, const struct python_memory *memory,
                      const struct capture_code *sent);

/* Reads the code if it is new. NULL if the code that the frame ran is gone, or there is no room
 * or time for it. */
struct python_code *python_codes_find(struct python_codes *codes,
                                      const struct python_memory *memory,
                                      const struct capture_python_frame *frame);
