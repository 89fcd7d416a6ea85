/* Python code that tells us something about a thread or process by running. */
#pragma once

#include "agent/ring/stack.h"

enum code_mark {
    CODE_HIDDEN = 1 << 0,        /* the interpreter's own, and no part of a traceback either */
    CODE_STARTS_THREAD = 1 << 1, /* its first variable is the threading.Thread */
    CODE_LOADS_DATA = 1 << 2,    /* the loop of a DataLoader's worker process */
    CODE_LAUNCHES = 1 << 3,      /* where a launcher waits for its ranks */
    CODE_RUNS_RANK = 1 << 4,     /* calls a rank's function, with its number as an argument */
    CODE_TRAINS = 1 << 5,        /* what only a rank does, and forks no child within */
    CODE_COMMUNICATES = 1 << 6,  /* what a rank does, but also its child that writes checkpoints */
};

/* Its library folder must be set. */
unsigned code_marks_of(const struct stack_code *code);
