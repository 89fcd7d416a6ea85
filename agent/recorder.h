/* -o FILE: runs `profview --stream` beside the agent. It is one more reader of the ring, so a slow
 * or full disk cannot hold sampling up. Zero-initialise one to start. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <sys/types.h>

struct recorder {
    const char *path;
    char *viewer; /* NULL until it is prepared */
    int file;
    bool has_made_file;
    pid_t pid; /* zero unless it is running */
    bool has_failed;
};

/* Finds out whether it can be done, and leaves what the file holds alone. */
int recorder_prepare(struct recorder *recorder, const char *path, struct error *error);
int recorder_start(struct recorder *recorder, const char *ring_path, struct error *error);
/* True once, if it has ended early. It has then said why. */
bool recorder_has_failed(struct recorder *recorder);
/* Once the ring has ended, waits for it. Returns whether all went well, as it does with no -o. */
bool recorder_finish(struct recorder *recorder, bool run_has_failed);
