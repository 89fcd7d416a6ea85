#include "agent/job/slurm_job.h"

#include "agent/job/slurm_place.h"
#include "common/idmap.h"

#include <limits.h>
#include <unistd.h>

/* A process can join a job by an exec or by being moved, mostly just after it starts. */
#define LISTINGS_WHILE_YOUNG 3
#define LISTINGS_PER_LOOK 8

struct sighting {
    pid_t pid;
    unsigned listings;
    bool is_bystander;
    struct slurm_place place;
};

struct listing {
    ARRAY(struct sighting) sightings;
    struct idmap by_pid;
};

struct slurm_job {
    const struct slurm_id *id;
    uint32_t number; /* zero until a process has told that of an array's task */
    struct slurm_place ours;
    struct listing last;
};

struct slurm_job *slurm_job_create(const struct slurm_id *id)
{
    struct slurm_job *job = alloc_zeroed(sizeof(*job));
    job->id = id;
    job->number = id->kind == SLURM_ID_ARRAY_TASK ? 0 : id->number + id->part;
    job->ours = slurm_place_read(getpid());
    return job;
}

static void listing_deinit(struct listing *listing)
{
    array_deinit(&listing->sightings);
    idmap_deinit(&listing->by_pid);
}

void slurm_job_destroy(struct slurm_job *job)
{
    if (job)
        listing_deinit(&job->last);
    free(job);
}

static void look_at(struct sighting *seen)
{
    struct task_status status;
    seen->place = (struct slurm_place){0};
    if (!procfs_status(seen->pid, &status) || status.is_kernel_thread)
        return;
    pid_t thread = procfs_live_thread(seen->pid);
    seen->place = slurm_place_read(thread);
    seen->is_bystander = seen->place.job && slurm_is_bystander(thread, &status, &seen->place);
}

static bool is_of_job(const struct slurm_job *job, const struct slurm_place *place)
{
    /* A heterogeneous job goes by its leader's number, which its other components' follow. */
    bool is_component = job->id->kind == SLURM_ID_PLAIN && place->leader == job->number &&
                        place->job - place->leader < place->components;
    return place->job && (place->job == job->number || is_component);
}

static void add_sighting(const struct slurm_job *job, struct listing *next, pid_t pid)
{
    uint32_t known = idmap_get(&job->last.by_pid, pid);
    struct sighting seen =
        known ? job->last.sightings.items[known - 1] : (struct sighting){.pid = pid};
    if (seen.listings < LISTINGS_WHILE_YOUNG || (seen.listings + pid) % LISTINGS_PER_LOOK == 0 ||
        (seen.is_bystander && is_of_job(job, &seen.place)))
        look_at(&seen);
    seen.listings++;
    array_push(&next->sightings, seen);
    idmap_put(&next->by_pid, pid, next->sightings.count);
}

/* A job that the task has submitted inherits its variables, but has a higher number. */
static uint32_t number_of_array_task(const struct slurm_job *job)
{
    uint32_t lowest = 0;
    array_each (seen, &job->last.sightings) {
        const struct slurm_place *place = &seen->place;
        if (place->job && place->array_job == job->id->number &&
            place->array_task == job->id->part && (!lowest || place->job < lowest))
            lowest = place->job;
    }
    return lowest;
}

struct members slurm_job_members(struct slurm_job *job)
{
    struct listing next = {0};
    AUTO_FOLDER DIR *processes = opendir("/proc");
    for (pid_t pid; (pid = procfs_next_number(processes));)
        add_sighting(job, &next, pid);
    listing_deinit(&job->last);
    job->last = next;
    if (!job->number)
        job->number = number_of_array_task(job);
    struct members members = {0};
    array_each (seen, &job->last.sightings) {
        bool is_our_step = seen->place.job == job->ours.job && seen->place.step == job->ours.step;
        if (is_of_job(job, &seen->place) && !seen->is_bystander && !is_our_step)
            members_add(&members, seen->pid);
    }
    members_sort(&members);
    return members;
}

bool slurm_job_explain_absence(const struct slurm_job *job, struct error *why)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof(host) - 1);
    /* In a step that was started from outside, a component knows only its leader. */
    bool holds_us = is_of_job(job, &job->ours) || (job->number && job->ours.leader == job->number);
    bool is_here = holds_us;
    array_each (seen, &job->last.sightings)
        is_here |= is_of_job(job, &seen->place);
    error_format(why, "job %s has no process on %s%s", job->id->text, host,
                 holds_us    ? " but for shells, Slurm's own and the step that we run in"
                 : is_here   ? " but for shells and Slurm's own"
                 : geteuid() ? " that you can see"
                             : "");
    return is_here;
}
