/* Read-only mappings of files that other people may shrink. Touching what was cut off reads
 * zeros, where it would otherwise raise SIGBUS. */
#pragma once

#include "common/cursor.h"

/* The mapping outlives `fd`. Its data is NULL, with errno set, on failure. */
struct span file_map(int fd, size_t size);
void file_unmap(struct span mapping);

/* Opens `path` for reading only if it is a regular file, so that a FIFO cannot block us and a
 * device never sees an open. Returns -1 with errno set, to EINVAL for another kind of file. */
int file_open_regular(int directory, const char *path, int flags);
