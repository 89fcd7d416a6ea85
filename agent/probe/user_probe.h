/* --probe LIBRARY:SYMBOL: which library and function the user means. */
#pragma once

#include "agent/job/job.h"

#define USER_PROBES_MAX 64

struct user_probe {
    char *library, *symbol;
    bool was_found, was_refused;
};

/* The caller deinits it after a success. */
int user_probe_parse(struct user_probe *probe, const char *text, struct error *error);
void user_probe_deinit(struct user_probe *probe);

/* Functions of the GPU libraries are timed without --probe-returns. Any other may be called from
 * thousands of places, each of which would need a probe. */
bool user_probe_is_of_gpu_library(const struct user_probe *probe);

/* LIBRARY is the file's path, its name, or the start of that, with or without "lib". */
bool user_probe_matches(const struct user_probe *probe, const struct module *module);
/* Returns the function's offset in the file, or zero. */
uint64_t user_probe_find(const struct user_probe *probe, const struct elf_file *file,
                         struct error *error);
/* Fails unless the job has the function, or LIBRARY is the path of a file that has it. */
int user_probe_check(const struct user_probe *probe, const struct job *job, struct error *error);
