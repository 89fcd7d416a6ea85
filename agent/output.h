/* -o FILE: runs `profview --stream` beside the agent. It is one more reader of the ring, so a slow
 * or full disk cannot hold sampling up. Zero-initialise one to start. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct output {
    const char *path;
    char *viewer; /* NULL until it is prepared */
    int file;
    bool has_made_file;
    pid_t pid; /* zero unless it is running */
    bool has_failed;
};

/* Finds out whether it can be done, and leaves what the file holds alone. With `makes_folder`,
 * the file's own folder is made if it is missing. */
int output_prepare(struct output *output, const char *path, bool makes_folder, struct error *error);
int output_start(struct output *output, const char *ring_name, struct error *error);
/* True once, if it has ended early. It has then said why. */
bool output_has_failed(struct output *output);
/* Once the ring has ended, waits for it. Returns whether all went well, as it does with no -o.
 * A signal ends the agent meanwhile, unless it `must_stay`. */
bool output_finish(struct output *output, bool run_has_failed, bool must_stay);
