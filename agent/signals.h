/* The signals that end or suspend a run. They are blocked, so that none cuts a record short. */
#pragma once

#include "common/error.h"

#include <stdbool.h>

/* The descriptor is readable while one is pending. The caller closes it. */
int signals_catch(int *fd, struct error *error);
/* Returns the number of one that ends the run, or zero. */
int signals_take_ending(void);
/* Whether SIGINT or SIGTERM has come, and is yet to be taken. */
bool signals_ask_to_end(void);
/* Whether one has come by which a terminal stops a job, as for Ctrl-Z. */
bool signals_ask_to_suspend(void);
/* Lets that one stop us, until we are continued. */
void signals_suspend(void);

/* Slurm sends a job's cue to save its state to every step, and so to us and our recorder. */
void signals_ignore_user_defined(void);
