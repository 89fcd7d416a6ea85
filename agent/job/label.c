#include "agent/job/label.h"

#include "agent/job/target.h"

static void set_role(struct process *process, enum ring_role role)
{
    bool has_rank = role != RING_ROLE_NONE && role != RING_ROLE_LAUNCHER;
    process->described.role = role;
    process->described.rank = has_rank ? process->rank.global : -1;
    process->described.local_rank = has_rank ? process->rank.local : -1;
    process->described.ref = (struct ring_ref){0};
}

/* Of a child that has its parent's variables. Under a shell, the rank is the Python it starts. */
static enum ring_role inherited_role(const struct stack_process *child,
                                     const struct stack_process *parent)
{
    if (parent->rank < 0)
        return RING_ROLE_NONE;
    return parent->role == RING_ROLE_RANK && !parent->python_version && child->python_version
               ? RING_ROLE_RANK
               : RING_ROLE_HELPER;
}

static void read_role(struct process *process, struct process *parent)
{
    struct rank rank = process->rank = rank_read(process->space.pid);
    if (!rank.authority) {
        set_role(process, RING_ROLE_NONE);
    } else if (parent && parent->rank.authority == rank.authority &&
               parent->rank.global == rank.global) {
        set_role(process, inherited_role(&process->described, &parent->described));
    } else {
        set_role(process, RING_ROLE_RANK);
        /* Not for later local ranks alone: Lightning's first starts them, and trains too. */
        if (parent && parent->rank.authority < rank.authority && rank.local <= 0)
            set_role(parent, RING_ROLE_LAUNCHER);
    }
}

bool label_read(struct process *process, struct process *parent)
{
    struct stack_process *described = &process->described;
    struct error problem;
    if (target_check_readable(process->space.pid, (pid_t)described->pid, &problem) < 0 ||
        ((!described->problem || process->problem_is_of_names) &&
         target_check_files(process->space.pid, (pid_t)described->pid, &problem) < 0))
        process_set_problem(process, problem.text);
    char *command = procfs_command(process->space.pid);
    if (!command)
        return false;
    free(described->command);
    described->command = command;
    bool is_worker = described->role == RING_ROLE_WORKER;
    read_role(process, parent);
    if (is_worker)
        described->role = RING_ROLE_WORKER;
    return true;
}

void label_inherit(struct process *child, const struct process *parent)
{
    const struct stack_process *from = &parent->described;
    memcpy(child->described.name, from->name, sizeof(from->name));
    child->described.command = from->command ? alloc_string(from->command) : NULL;
    child->described.python_version = from->python_version;
    child->rank = parent->rank;
    set_role(child, inherited_role(&child->described, from));
    process_set_problem(child, from->problem);
}
