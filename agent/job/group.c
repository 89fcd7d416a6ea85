#include "agent/job/group.h"

#include "agent/job/target.h"
#include "common/text.h"

#include <unistd.h>

#define LOOK_INTERVAL SECOND
/* Both are bounded because a batch script may be waiting for us, and holds its nodes meanwhile. */
#define FIRST_STEP_WAIT (60 * SECOND)
#define NEXT_STEP_WAIT (5 * SECOND)
#define FIRST_STEP_PAUSE (250 * MILLISECOND)

int group_init_cgroup(struct group *group, const char *name, struct error *error)
{
    *group = (struct group){.cgroup = cgroup_folder(name, error)};
    if (!group->cgroup)
        return -1;
    AUTO_ARRAY struct members members = members_of_cgroup(group->cgroup);
    group->first_pid = members.found.count ? members.found.items[0].tid : 0;
    return 0;
}

/* Fails if there are members, and we can read none. */
static int find_first_readable(struct group *group, struct error *error)
{
    AUTO_ARRAY struct members members = slurm_job_members(group->slurm);
    int result = 0;
    array_each (member, &members.found) {
        result = target_check_readable(procfs_live_thread(member->tid), member->tid, error);
        if (result == 0) {
            group->first_pid = member->tid;
            break;
        }
    }
    return result;
}

int group_init_slurm(struct group *group, const struct slurm_id *id, uint64_t duration,
                     struct error *error)
{
    *group = (struct group){.slurm = slurm_job_create(id)};
    uint64_t patience = duration && duration < FIRST_STEP_WAIT ? duration : FIRST_STEP_WAIT;
    uint64_t deadline = clock_now() + patience;
    for (bool has_told = false;; has_told = true) {
        if (find_first_readable(group, error) < 0)
            return error_set(error, "cannot profile job %s: %s", id->text, error->text);
        group->peopled_at = clock_now();
        if (group->first_pid)
            return 0;
        if (!slurm_job_explain_absence(group->slurm, error))
            return error_set(error, "%s; squeue -j %s shows its user, state and nodes", error->text,
                             id->text);
        if (clock_now() >= deadline)
            return error_set(error, "%s; attach once it runs, from a step of its own", error->text);
        if (!has_told) {
            error_format(error, "%s; waiting up to %s for one", error->text,
                         text_span(patience).text);
            error_print(error);
        }
        usleep(FIRST_STEP_PAUSE / 1000);
    }
}

void group_deinit(struct group *group)
{
    free(group->cgroup);
    slurm_job_destroy(group->slurm);
}

bool group_is_chosen(const struct group *group)
{
    return group->cgroup || group->slurm;
}

bool group_attach(struct group *group, struct job *job)
{
    uint64_t now = clock_now();
    bool is_due = !group->looked_at || now >= group->looked_at + LOOK_INTERVAL;
    bool is_last_chance = group->cgroup && !job_running(job);
    if (!group_is_chosen(group) || !(is_due || is_last_chance))
        return false;
    AUTO_ARRAY struct members members =
        group->slurm ? slurm_job_members(group->slurm) : members_of_cgroup(group->cgroup);
    group->looked_at = now;
    if (members.found.count)
        group->peopled_at = now;
    return job_attach_members(job, &members);
}

/* What is left of a Slurm job may be bystanders that we have followed as children. */
bool group_has_ended(const struct group *group, const struct job *job)
{
    return group->slurm ? group->looked_at >= group->peopled_at + NEXT_STEP_WAIT
                        : !job_running(job);
}
