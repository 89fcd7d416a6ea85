/* Finds the *neighbours*: the processes outside the job that use its CPUs. A scan reads the CPU
 * clock of each process that we can see, so it takes two scans to tell who has been busy. Only the
 * kernel's name of a process is read, never its arguments. Zero-initialise one to start. */
#pragma once

#include "agent/job/job.h"
#include "agent/surroundings/surroundings_record.h"

struct neighbour_clock {
    pid_t pid;
    uint64_t time;
};

struct neighbours {
    ARRAY(struct neighbour_clock) clocks; /* at the last scan */
    uint64_t scanned_at;                  /* zero if there is nothing to compare with */
    uint64_t taken;                       /* by others since then, as the host counts */
    uint64_t rested_at;
    bool is_first; /* the last scan had none before it */
};

struct neighbour_search {
    const struct job *job;
    const struct cpu_set *cpus; /* the job's */
    bool are_all_cpus;
    uint64_t taken; /* of their time, by others, in the reading's span */
};

/* Call it at each reading for as long as the names are wanted. It scans unless that would take more
 * than a thousandth of a core, and writes who has been busy since the scan before. */
void neighbours_write(struct neighbours *neighbours, const struct neighbour_search *search,
                      const struct surroundings_reading *reading);
/* Call it when they are not wanted, and at the end. */
void neighbours_forget(struct neighbours *neighbours);

/* The CPU time of all threads that a process has had. Fails if it is gone. */
bool process_cpu_time(pid_t pid, uint64_t *time);
