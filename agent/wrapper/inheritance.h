/* What profagent was started with, and the command must start with too: signals and descriptors. */
#pragma once

#include "common/alloc.h"

#include <signal.h>

struct inheritance {
    sigset_t blocked;
    sighandler_t on_child;
    ARRAY(int) descriptors; /* all but stderr */
};

/* Notes them, and then blocks every signal. Call it before opening anything. */
void inheritance_init(struct inheritance *inheritance);
/* For the process that is to run the command. */
void inheritance_restore_signals(const struct inheritance *inheritance);
/* For every other process: when the job closes a pipe or a locked file, no copy may stay open. */
void inheritance_deinit(struct inheritance *inheritance);
