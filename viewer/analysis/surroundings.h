/* The job's surroundings within an analysis's window, as plain facts: which CPUs it may use, its
 * quota, who else takes those CPUs, and what Python's collector costs each process. Shares are of
 * one, and negative where they are not known. Ids and strings are the profile's, so the result is
 * good for as long as the analysis's revision. */
#pragma once

#include "viewer/analysis/analysis.h"

#define GC_GENERATIONS 3

struct cpu_choice {
    uint32_t count; /* zero if it is not known */
    uint32_t list;  /* a string such as "0-3,8" */
};

struct process_surroundings {
    uint32_t process;
    uint32_t thread; /* its main one if the query has that */
    /* At its last reading in the window: of its busy threads, or its main one while none is busy.
     */
    struct cpu_choice cpus;
    struct cpu_choice main_cpus;   /* only if they are not the same */
    struct cpu_choice former_cpus; /* only if they have changed in the window */
    uint64_t changed_at;
    double running, cpu_wait; /* in CPUs, of all its threads that the query chooses */
    double gc_share;          /* of the time that it lived */
    double collections[GC_GENERATIONS];
};

struct neighbour {
    uint32_t pid;
    char name[16]; /* raw */
    double cpus;   /* on average, while the agent was looking */
};

/* Of one run. */
struct host_surroundings {
    uint32_t run;
    bool is_recorded; /* false for the ring of an older agent, or a window between two readings */
    struct cpu_choice host_cpus, cpuset, job_cpus;
    double by_job, by_others, stolen; /* shares of the job's CPUs */

    double quota;          /* in CPUs; zero if none is seen; negative if the cgroup is not */
    uint32_t quota_cgroup; /* a string */
    double throttled;      /* the share of periods in which a quota ran out */
    double throttled_cpus; /* how many were withheld, on average */

    uint64_t looked_for;                /* how long the agent was looking for neighbours */
    ARRAY(struct neighbour) neighbours; /* the busiest first */
    double unnamed_cpus, unseen_cpus;
    uint32_t neighbour_flags; /* enum ring_neighbour_flag */
};

struct surroundings {
    ARRAY(struct host_surroundings) hosts;        /* those with a process that the query chooses */
    ARRAY(struct process_surroundings) processes; /* in the order of thread_list.h */
};

struct surroundings surroundings_of(const struct analysis *analysis);
void surroundings_deinit(struct surroundings *surroundings);
#define AUTO_SURROUNDINGS __attribute__((cleanup(surroundings_deinit)))
