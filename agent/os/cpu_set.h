/* Sets of CPUs, as large as any kernel has. Zero-initialise one for the empty set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define CPU_SET_CPUS 8192 /* the C library's own type ends at 1,024 */

struct cpu_set {
    uint64_t words[CPU_SET_CPUS / 64];
};

static inline bool cpu_set_has(const struct cpu_set *set, uint64_t cpu)
{
    return cpu < CPU_SET_CPUS && (set->words[cpu / 64] >> cpu % 64 & 1);
}

static inline void cpu_set_add(struct cpu_set *set, uint64_t cpu)
{
    if (cpu < CPU_SET_CPUS)
        set->words[cpu / 64] |= (uint64_t)1 << cpu % 64;
}

void cpu_set_add_all(struct cpu_set *set, const struct cpu_set *more);
/* Adds the CPUs on which a thread may run. Fails if it is gone. */
bool cpu_set_add_affinity(struct cpu_set *set, pid_t tid);
/* Adds a list such as "0-3,8". */
void cpu_set_add_list(struct cpu_set *set, const char *list);

unsigned cpu_set_count(const struct cpu_set *set);
bool cpu_set_equals(const struct cpu_set *set, const struct cpu_set *other);

/* "0-3,8". A list that does not fit ends in dots. */
struct cpu_list {
    char text[256];
};
struct cpu_list cpu_set_list(const struct cpu_set *set);
