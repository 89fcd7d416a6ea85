/* `profagent -- COMMAND`. The process that the user started becomes the wrapper, which stands in
 * for the job towards whoever started it: it passes signals on, stops when the job stops, reaps
 * orphans as process 1, and ends as the job did. It does no profiling, so the agent may stall, fail
 * or be killed without the job's noticing.
 *
 *     wrapper            the PID that the user knows
 *     +- agent           in a session of its own; above the job, or Yama would not let it read
 *     |  +- parent       in the wrapper's process group; see signal_reporter.h
 *     |     +- job       in the wrapper's process group
 *     +- reporter        in a session of its own; only if the wrapper leads its group
 *
 * The job cannot simply take over the user's PID. Nothing could then keep the shell, Slurm or a
 * container waiting until the recording is whole, and Yama would hide the job's children. */
#pragma once

#include "agent/wrapper/command.h"

/* Returns in the agent, with the command held back. The wrapper returns only if it cannot fork. */
int wrapper_start(struct command *command, char **arguments, struct error *error);
