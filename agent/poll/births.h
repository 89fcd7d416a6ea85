/* Finds the machine's new threads and processes. Ids are given out in turn and /proc/loadavg tells
 * the last, so mostly only those since need a look. Failing that, all of /proc is listed. */
#pragma once

#include "agent/process/procfs.h"
#include "common/alloc.h"
#include "common/idmap.h"

#include <sys/types.h>

struct birth {
    pid_t tid, process, parent, group;
    int64_t started;
    uint64_t image;
    bool has_ended;
    char name[TASK_NAME_SIZE];
};

struct births {
    ARRAY(struct birth) found; /* some may have been found before */
    int last_id_file;
    pid_t last_id;
    ARRAY(pid_t) unseen; /* an id is given out a moment before /proc shows it */
    struct idmap listed;
    uint64_t due, listed_at, listing_due;
    bool needs_listing;
};

void births_init(struct births *births);
void births_deinit(struct births *births);

/* Call it often; unless `is_eager`, it does not look every time. Returns true if it has looked for
 * processes only, and threads may be missing. */
bool births_find(struct births *births, bool is_eager);
