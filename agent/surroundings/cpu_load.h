/* How busy some of the host's CPUs have been, from /proc/stat. The file stays open. */
#pragma once

#include "agent/os/cpu_set.h"
#include "common/alloc.h"

/* Nanoseconds. Interrupts count as busy. */
struct cpu_times {
    uint64_t busy, idle;
    uint64_t stolen; /* by a virtual machine's host */
};

struct cpu_load {
    int fd; /* negative if the file is not the kernel's own, as under LXCFS */
    ARRAY(char) text;
    struct cpu_set online;
    ARRAY(struct cpu_times) times; /* by CPU, since boot */
    uint64_t read_at;
};

void cpu_load_init(struct cpu_load *load);
void cpu_load_deinit(struct cpu_load *load);

/* Gives the sums for those CPUs since the last call. It fails the first time, and if the kernel's
 * counts do not fit the time that has passed, as in a sandbox that keeps none. */
bool cpu_load_read(struct cpu_load *load, const struct cpu_set *cpus, uint64_t now,
                   struct cpu_times *spent);
/* The same, given the file's text. */
bool cpu_load_parse(struct cpu_load *load, const char *text, const struct cpu_set *cpus,
                    uint64_t now, struct cpu_times *spent);
