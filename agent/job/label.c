#include "agent/job/label.h"

#include "agent/job/target.h"

bool label_read(struct process *process, bool keeps_arguments)
{
    struct stack_process *described = &process->described;
    struct error problem;
    if (target_check_readable(process->space.pid, (pid_t)described->pid, &problem) < 0 ||
        ((!described->problem || process->problem_is_of_names) &&
         target_check_files(process->space.pid, (pid_t)described->pid, &problem) < 0))
        process_set_problem(process, problem.text);
    char *command = procfs_command(process->space.pid, keeps_arguments);
    if (!command)
        return false;
    free(described->command);
    described->command = command;
    described->ref = (struct ring_ref){0};
    process->rank = rank_read(process->space.pid);
    process->needs_role = true;
    return true;
}

void label_inherit(struct process *child, const struct process *parent)
{
    const struct stack_process *from = &parent->described;
    memcpy(child->described.name, from->name, sizeof(from->name));
    child->described.command = from->command ? alloc_string(from->command) : NULL;
    child->described.python_version = from->python_version;
    child->rank = parent->rank;
    child->role_notes.had_parent = true;
    bool serves_rank =
        from->rank >= 0 || from->role == RING_ROLE_RANK || from->role == RING_ROLE_HELPER;
    process_set_role(
        child, serves_rank ? RING_ROLE_HELPER : RING_ROLE_NONE,
        (struct rank){.global = from->rank, .local = from->local_rank, .count = from->rank_count});
    process_set_problem(child, from->problem);
}

void label_look_for_group(struct process *process)
{
    enum ring_role role = process->described.role;
    bool is_settled = process->rank.has_run_id && process->described.rank >= 0;
    if (role == RING_ROLE_NONE || (role == RING_ROLE_RANK && !is_settled))
        process->needs_role |=
            process_group_look(&process->group, &process->space, &process->interpreter);
}
