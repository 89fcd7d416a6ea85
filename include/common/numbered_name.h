/* The names under which earlier recordings are kept: run.prof becomes run.1.prof, then run.2.prof.
 */
#pragma once

/* `name` has no folder. The caller frees the result. */
char *numbered_name(const char *name, unsigned number);
/* The name that this one would have been made from, or NULL. The caller frees it. */
char *numbered_name_origin(const char *name);

/* Renames within a folder, and fails with EEXIST rather than replace a file. */
int rename_if_free(int folder, const char *from, const char *to);
/* Gives the file `from` the first numbered form of `name` that is free. Returns that, which the
 * caller frees, or NULL with errno set. */
char *rename_to_numbered(int folder, const char *from, const char *name);
