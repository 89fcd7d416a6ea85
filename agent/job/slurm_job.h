/* The processes that a Slurm job has on this node, less its bystanders and our own step. */
#pragma once

#include "agent/job/members.h"
#include "agent/job/slurm_id.h"

#include <stdbool.h>

struct slurm_job;

/* It borrows the id. */
struct slurm_job *slurm_job_create(const struct slurm_id *id);
void slurm_job_destroy(struct slurm_job *job);

/* Cheap enough to call every second. The caller deinits the array. */
struct members slurm_job_members(struct slurm_job *job);

/* For when it has no member. Returns whether the job is on this node all the same. */
bool slurm_job_explain_absence(const struct slurm_job *job, struct error *why);
