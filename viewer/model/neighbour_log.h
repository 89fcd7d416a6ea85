/* The other processes that the agent has found on the job's CPUs, scan by scan. When the log is
 * full, its older half is dropped. It holds no ids but those of runs, so thinning passes it by.
 * Zero-initialise one to start. */
#pragma once

#include "common/alloc.h"
#include "viewer/model/window.h"

#include <string.h>

#define NEIGHBOUR_LOG_MAX 65536

/* Each scan has one entry with a PID of zero, for what it could not name. */
struct neighbour_entry {
    struct window window;
    uint32_t run, pid;
    uint32_t flags;        /* enum ring_neighbour_flag */
    uint64_t cpu_time;     /* with a PID of zero: of no process that was seen */
    uint64_t unnamed_time; /* of those that were seen, beyond the busiest few */
    char name[16];         /* raw, and ended by a NUL */
};

struct neighbour_log {
    ARRAY(struct neighbour_entry) entries;
    uint64_t dropped;
};

static inline void neighbour_log_add(struct neighbour_log *log, struct neighbour_entry entry)
{
    if (log->entries.count == NEIGHBOUR_LOG_MAX) {
        size_t kept = log->entries.count = NEIGHBOUR_LOG_MAX / 2;
        memcpy(log->entries.items, log->entries.items + kept, kept * sizeof(entry));
        log->dropped += kept;
    }
    array_push(&log->entries, entry);
}
