/* The processes of --cgroup or --slurm-job. They can join with no fork to tell of it, so we keep
 * looking. Zero-initialise one for neither. */
#pragma once

#include "agent/job/job.h"
#include "agent/job/slurm_job.h"

struct group {
    char *cgroup; /* its folder */
    struct slurm_job *slurm;
    pid_t first_pid; /* zero for an empty cgroup */
    uint64_t looked_at, peopled_at;
};

int group_init_cgroup(struct group *group, const char *name, struct error *error);
/* If the job is on this node but has no process yet, it says so and waits a minute for one, or for
 * `duration` if that is shorter and not zero. */
int group_init_slurm(struct group *group, const struct slurm_id *id, uint64_t duration,
                     struct error *error);
void group_deinit(struct group *group);

bool group_is_chosen(const struct group *group);
/* Attaches those that are new, when a look is due. Returns whether there were any. */
bool group_attach(struct group *group, struct job *job);
/* Whether the job has ended. This works for a job that was chosen by PID too. */
bool group_has_ended(const struct group *group, const struct job *job);
