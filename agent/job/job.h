/* The processes being profiled, kept in step with the source: who joins, what each has mapped, and
 * who has ended. One that has ended is kept for two more rounds, since its last records may be
 * late. It borrows the source. */
#pragma once

#include "agent/job/members.h"
#include "agent/process/process.h"
#include "agent/source/sample_source.h"

struct job {
    const struct source *source;
    bool follows_children;
    bool keeps_arguments; /* of command lines */
    struct module_set modules;
    ARRAY(struct process *) processes;
    struct idmap by_pid; /* the latest process of each number */
    uint32_t serials;
    uint64_t round;
    uint64_t wall_round;   /* the last in which wall time looked; without it, the highest */
    bool is_changing;      /* in this round */
    uint64_t role_changes; /* grows when processes have new roles, which the ring should learn */

    size_t size, size_left; /* of all its processes: now, and after the last purge */
    uint64_t prune_due;
    size_t heap_left; /* after the last shedding */
};

void job_deinit(struct job *job);

/* Adds a running process, unless we have it. Follow a batch with the two below. */
int job_attach(struct job *job, pid_t pid, struct error *error);
/* The same for all of these. Returns whether any was new. */
bool job_attach_members(struct job *job, const struct members *members);
/* Attaches the descendants that its processes already have. */
void job_add_descendants(struct job *job);
/* Has every thread's time kept from now on. */
void job_adopt_threads(struct job *job);

/* A round is one drain of the source. */
void job_begin_round(struct job *job);
void job_apply(struct job *job, const struct change *change);
void job_end_round(struct job *job);

/* The latest of that number, running or not; or NULL. */
struct process *job_find(const struct job *job, pid_t pid);
/* The process that a record of the source is about; NULL if it has come and gone unseen. */
struct process *job_process(struct job *job, pid_t pid);

/* For a thread whose interpreter state the source could not find. */
void job_teach_thread_states(struct job *job, struct process *process, uint64_t thread_pointer);

size_t job_running(const struct job *job);
