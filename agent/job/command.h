/* The command of `profagent -- COMMAND`: forked first, so that it inherits nothing of ours, not
 * even privileges, and held back until we are ready for it. */
#pragma once

#include "common/error.h"

#include <sys/types.h>

#define STATUS_OF_SIGNAL 128 /* plus its number, as shells report it */

struct command {
    char **arguments; /* borrowed */
    pid_t pid;        /* zero when there is none */
    int gate;
};

int command_fork(struct command *command, char **arguments, struct error *error);
/* Lets it run. Fails if it cannot be executed. */
int command_release(struct command *command, struct error *error);
/* Waits for it; one that was never released ends without running. Returns a shell's status. */
int command_wait(struct command *command);
