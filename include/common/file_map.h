/* Mappings of files that other people may shrink. What was cut off becomes private zeros when it
 * is touched, where that would otherwise raise SIGBUS. */
#pragma once

#include "common/cursor.h"

/* The mapping outlives `fd`. Its data is NULL, with errno set, on failure. Zeros follow it, so a
 * string in it ends even if its NUL is overwritten. */
struct span file_map(int fd, size_t size);
struct span file_map_writable(int fd, size_t size);
/* Makes the pages of a part a private copy of what `fd` holds now, even those that were one
 * already. Later writes to the file do not reach it. */
bool file_map_freeze(struct span mapping, int fd, struct span part);
void file_unmap(struct span mapping);
