#include "agent/os/cpu_set.h"

#include "common/alloc.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

void cpu_set_add_all(struct cpu_set *set, const struct cpu_set *more)
{
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        set->words[i] |= more->words[i];
}

bool cpu_set_add_affinity(struct cpu_set *set, pid_t tid)
{
    /* Unlike the C library's function, the system call tells how much it has filled in. */
    struct cpu_set own;
    long size = syscall(SYS_sched_getaffinity, tid, sizeof(own.words), own.words);
    for (long i = 0; i < size / (long)sizeof(own.words[0]); i++)
        set->words[i] |= own.words[i];
    return size > 0;
}

void cpu_set_add_list(struct cpu_set *set, const char *list)
{
    for (char *end; isdigit((unsigned char)*list); list = end + (*end == ',')) {
        uint64_t first = strtoull(list, &end, 10);
        uint64_t last = *end == '-' ? strtoull(end + 1, &end, 10) : first;
        for (uint64_t cpu = first; cpu <= last && cpu < CPU_SET_CPUS; cpu++)
            cpu_set_add(set, cpu);
    }
}

unsigned cpu_set_count(const struct cpu_set *set)
{
    unsigned count = 0;
    for (size_t i = 0; i < COUNT_OF(set->words); i++)
        count += set->words[i] ? __builtin_popcountll(set->words[i]) : 0;
    return count;
}

bool cpu_set_equals(const struct cpu_set *set, const struct cpu_set *other)
{
    return memcmp(set, other, sizeof(*set)) == 0;
}

struct cpu_list cpu_set_list(const struct cpu_set *set)
{
    struct cpu_list list = {0};
    size_t size = 0;
    for (unsigned cpu = 0; cpu < CPU_SET_CPUS; cpu += set->words[cpu / 64] ? 1 : 64 - cpu % 64) {
        if (!cpu_set_has(set, cpu))
            continue;
        char *end = list.text + size;
        size_t room = sizeof(list.text) - size;
        if (room < sizeof(",8190-8191,...")) {
            snprintf(end, room, ",...");
            break;
        }
        unsigned first = cpu;
        while (cpu_set_has(set, cpu + 1))
            cpu++;
        size += first == cpu ? snprintf(end, room, "%s%u", size ? "," : "", cpu)
                             : snprintf(end, room, "%s%u-%u", size ? "," : "", first, cpu);
    }
    return list;
}
