/* A process's rank, from the variables that launchers set. Nothing else of its environment is kept.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct rank {
    int32_t global, local; /* negative for none */
    /* Of the variables that gave it; zero for none. A launcher that is itself started by another
     * passes that one's on, and sets some of higher authority. */
    unsigned authority;
};

struct rank rank_read(pid_t pid);
