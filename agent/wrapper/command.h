/* The command of `profagent -- COMMAND`, as the agent sees it. It is forked first, so that it
 * inherits nothing of ours, not even privileges, and is held back until we are ready for it. If
 * the agent dies before that, the command runs all the same. */
#pragma once

#include "agent/wrapper/inheritance.h"
#include "common/error.h"

#include <sys/types.h>

struct command {
    char **arguments; /* borrowed */
    struct inheritance inheritance;
    pid_t pid, parent; /* zero when there is none */
    int gate;
    int lifeline; /* readable once the wrapper has been killed */
};

/* Starts it below a parent that reports to the wrapper, and moves us to a session of our own. */
int command_fork(struct command *command, int wrapper_socket, pid_t wrapper, struct error *error);
/* Fails if it is already plain that it cannot run. It has then ended, with EXIT_FAILED. */
int command_check(const struct command *command, struct error *error);
/* Lets it run. Fails if it cannot be executed. */
int command_release(struct command *command, struct error *error);
/* Makes it end with EXIT_FAILED, unless it has been released. */
void command_refuse(const struct command *command);
/* Releases it if that is still to be done, and waits for its end. Its status is the wrapper's
 * business, but a launcher may know the job's processes by their descent, so we must stay. */
void command_wait(struct command *command);

/* For --check: whether a command could be started and read. It runs none. */
int command_try(struct error *error);
