/* -o FILE: runs `profview --stream` beside the agent. It is one more reader of the ring, so a slow
 * or full disk cannot hold sampling up, and it finishes the file even if the agent is killed.
 * Zero-initialise one to start. */
#pragma once

#include "common/error.h"
#include "common/file_type.h"

#include <stdint.h>
#include <sys/types.h>

struct output {
    const char *path;
    const struct file_type *type;
    char *viewer; /* NULL until it is prepared */
    int in_place; /* the pipe or device that is written; negative if the viewer makes a file */
    int starting; /* a pipe that the viewer closes when it has made one */
    uint64_t start_due;
    pid_t pid; /* zero unless it is running */
    bool has_failed;
};

/* Finds out whether it can be done, and leaves the file that is there alone. With `makes_folder`,
 * the file's own folder is made if it is missing. */
int output_prepare(struct output *output, const char *path, bool makes_folder, struct error *error);
int output_start(struct output *output, const char *ring_name, struct error *error);
/* Waits a few milliseconds, and tells whether the file has yet to take its name, so that whoever
 * opened that would still see the earlier run. After some seconds of a slow disk it says no. */
bool output_is_starting(const struct output *output);
/* True once, if it has ended early. It has then said why. */
bool output_has_failed(struct output *output);
/* Once the ring has ended, waits for it. Returns whether all went well, as it does with no -o.
 * A signal ends the agent meanwhile, unless it `must_stay`. */
bool output_finish(struct output *output, bool must_stay);
