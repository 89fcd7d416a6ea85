/* What the variables that launchers set say of a process. Nothing else of its environment is kept.
 * Children inherit them, so they do not by themselves make it a rank: see roles.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct rank {
    int32_t global, local; /* negative for none */
    uint32_t count;        /* of the job's ranks; zero if not known */
    /* Of the variables that gave those; zero for none. A launcher that is itself started by another
     * passes that one's on, and mostly sets some of higher authority. */
    unsigned authority;
    uint64_t digest;       /* of all the launchers' variables that it has; zero for none */
    bool has_run_id;       /* as from torchrun, which gives each process a number of its own */
    int32_t local_by_peer; /* from a first rank that starts the others, as Lightning's does */
};

#define RANK_NONE ((struct rank){.global = -1, .local = -1, .local_by_peer = -1})

struct rank rank_read(pid_t pid);

/* These two read os.environ as it is now. The first gives the rank and the count, by the first row
 * of variables alone. The second gives the local rank that goes with that rank, or -1. */
struct python_memory;
struct rank rank_read_live(const struct python_memory *memory);
int32_t rank_read_live_local(const struct python_memory *memory, int32_t global);
