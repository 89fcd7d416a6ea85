/* Finds the very file behind a mapping, which its path may no longer lead to. */
#pragma once

#include "agent/os/credentials.h"
#include "agent/os/procfs.h"

#include <sys/stat.h>

/* The thread through which, and with whose credentials, files are found. Set only `tid`. They are
 * read once, when first needed, so keep a mapper for no longer than one look at the process. */
struct mapper {
    pid_t tid;
    bool has_credentials;
    struct credentials credentials;
};

void mapper_deinit(struct mapper *mapper);
#define AUTO_MAPPER __attribute__((cleanup(mapper_deinit)))

/* Returns a handle (O_PATH) for the caller to close, and opens nothing. Fails with -1, and errno is
 * then EACCES if a folder on the way was refused. */
int mapped_file_find(struct mapper *mapper, const struct code_mapping *mapping, struct stat *file);
/* Opens a handle's file, if the process itself may read it. Returns -1 with errno set. */
int mapped_file_open(struct mapper *mapper, int handle);
/* For the user, after one of those has failed with EACCES. NULL if the thread is just gone. */
const char *mapped_file_explain_refusal(struct mapper *mapper);

/* What to call the mapping: its path, "[vdso]" and the like, or "[jit]". The caller frees it. */
char *mapped_file_name(const struct code_mapping *mapping);
