/* The signals that end or suspend a run, taken from a descriptor so that none cuts a record short.
 */
#pragma once

#include "common/error.h"

#include <stdbool.h>

/* Blocks them. The caller closes the descriptor. */
int signals_catch(int *fd, struct error *error);
/* For when it is readable. Returns the signal's number, or zero. */
int signals_take(int fd);
/* Whether SIGINT or SIGTERM has come, and is yet to be taken. */
bool signals_ask_to_end(void);
/* Whether it is one by which a terminal stops a job, as for Ctrl-Z. */
bool signal_suspends(int number);
/* Stops, as that signal would have made us, until we are continued. */
void signals_suspend(int number);

/* Slurm sends a job's cue to save its state to every step, and so to us and our recorder. */
void signals_ignore_user_defined(void);
