/* The text of a task's `status` file in /proc, whatever the number of its user's groups. */
#pragma once

#include "agent/process/procfs.h"

/* Leaves out a list of groups for which the lines after it would have no room. Returns the
 * length of the string, zero on failure. */
size_t status_file_read(int fd, char text[PROCFS_TEXT_MAX]);
