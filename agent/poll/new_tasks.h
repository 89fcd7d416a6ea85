/* Finds the machine's new threads and processes. Ids are given out in turn and /proc/loadavg tells
 * the last, so mostly only those since need a look. Failing that, all of /proc is listed. */
#pragma once

#include "agent/os/procfs.h"
#include "common/alloc.h"
#include "common/idmap.h"

#include <sys/types.h>

struct new_tasks {
    ARRAY(struct task_status) found; /* some may have been found before */
    int last_id_file;
    pid_t last_id;
    ARRAY(pid_t) unseen; /* an id is given out a moment before /proc shows it */
    struct idmap listed;
    uint64_t due, listed_at, listing_due;
    bool needs_listing;
};

void new_tasks_init(struct new_tasks *new_tasks);
void new_tasks_deinit(struct new_tasks *new_tasks);

/* Call it often; unless `is_eager`, it does not look every time. Returns true if it has looked for
 * processes only, and threads may be missing. */
bool new_tasks_find(struct new_tasks *new_tasks, bool is_eager);
