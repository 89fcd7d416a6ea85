/* What may be kept of a command line: its program, and the script or -m module that this runs.
 *
 * Any other argument may be a key, and no look tells which. So a word is kept only where the
 * grammar of a known program makes it the script. At an option that might take a value, and for any
 * other program, the name ends. For example:
 *
 *     python -W ignore train.py --token X      python train.py
 *     env A=X python -m pkg.train X            python -m pkg.train
 *     torchrun --rdzv-id X train.py X          torchrun train.py
 *     sh -c 'train X'                          sh
 */
#pragma once

#include "common/cursor.h"

#include <sys/types.h>

/* How much of a title may be kept: up to its first space or =, or through its first colon. */
size_t command_name_title_length(const char *title);

/* The caller frees each result below. */

/* Of arguments that NULs divide, as in /proc/PID/cmdline. With `keeps_arguments` it is all of them,
 * joined by spaces. A program or script is cut like a title, unless it is a file that `pid` sees.
 * Zero is no process. */
char *command_name(struct span arguments, pid_t pid, bool keeps_arguments);
/* Of a command line whose arguments have already been joined by spaces. */
char *command_name_of_line(const char *line);
