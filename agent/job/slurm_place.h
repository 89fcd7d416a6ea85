/* Where a process stands in Slurm: its job and step. Slurm is never asked, so a thousand agents put
 * no load on its controller. Of the process's environment, only the numbers below are kept. */
#pragma once

#include "agent/os/procfs.h"

/* Beside the steps that srun starts, which count from zero. */
enum {
    SLURM_STEP_BATCH = -1,
    SLURM_STEP_EXTERN = -2,
    SLURM_STEP_INTERACTIVE = -3,
};

struct slurm_place {
    uint32_t job; /* zero for none; each array task and each component has a number of its own */
    int32_t step;
    uint32_t array_job, array_task; /* the former is zero outside an array */
    uint32_t leader, components;    /* the latter is zero outside a heterogeneous job */
};

/* By its cgroup, else by the slurmstepd above it, else by its variables or its parents'. */
struct slurm_place slurm_place_read(pid_t pid);

/* Whether a process of that place does none of the job's work: Slurm's own programs, ours, and
 * those with which a script only waits for others. `thread` is one of its live ones. */
bool slurm_is_bystander(pid_t thread, const struct task_status *status,
                        const struct slurm_place *place);
