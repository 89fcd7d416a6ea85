/* Where -o leads. In a folder that others may write, one of them may have left a link there to have
 * us overwrite a file, or a file or pipe of their own to read what we write. */
#pragma once

#include "common/error.h"

#include <stdbool.h>

/* Sets `handle` to an O_PATH descriptor of what `path` leads to, or to -1 if nothing is there.
 * Fails if it, or a link to it, is not ours, root's or that of the user who ran sudo. With
 * `replaces`, a regular file may be anyone's, since the caller will put a new one in its place. */
int destination_find(const char *path, bool replaces, int *handle, struct error *error);
