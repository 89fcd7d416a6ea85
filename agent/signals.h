/* The signals that end or suspend a run. They are blocked, so that none cuts a record short. */
#pragma once

#include "common/error.h"

#include <stdbool.h>

/* Slurm sends a job's cue to save its state to every process of the job, and any signal can be that
 * cue. So among the job's processes we ignore all that we have no use for. */
enum signals_place {
    SIGNALS_APART,
    SIGNALS_IN_SLURM_JOB,
    SIGNALS_ABOVE_COMMAND, /* where only SIGTERM ends the run */
};

/* The descriptor is readable while one is pending. The caller closes it. */
int signals_catch(enum signals_place place, int *fd, struct error *error);
/* Returns the number of one that ends the run, or zero. */
int signals_take_ending(void);
/* Whether one has come by which a terminal stops a job, as for Ctrl-Z. */
bool signals_ask_to_suspend(void);
/* Lets that one stop us, until we are continued. */
void signals_suspend(void);
