#include "agent/poll/task_discovery.h"

#include "agent/poll/code_watch.h"
#include "agent/poll/cpu_audit.h"
#include "common/clock.h"

#include <errno.h>
#include <unistd.h>

#define EAGERNESS_LASTS SECOND
#define REFUSALS_KEPT 65536

static struct polled_process *add(struct task_table *table, pid_t pid)
{
    if (table->processes.count == CAPTURE_TARGETS) {
        errno = E2BIG;
        return NULL;
    }
    struct polled_process *process = alloc_zeroed(sizeof(*process));
    struct task_status status = {0};
    procfs_status(pid, &status);
    process->started = status.started;
    process->image = status.image;
    process->program = procfs_program(pid);
    struct task_status parent;
    process->is_command = procfs_status(status.parent, &parent) && parent.parent == getpid();
    process->first_group = status.group;
    process->pid = process->python.pid = pid;
    process->cpu =
        (struct cpu_usage){pid, status.parent, status.started, .settled_at = clock_now()};
    array_push(&table->processes, process);
    return process;
}

struct polled_process *discovery_add_process(struct task_table *table, pid_t pid)
{
    struct polled_process *process = add(table, pid);
    if (!process)
        return NULL;
    code_watch_begin(process);
    process->cpu.lacks_baseline = true;
    return process;
}

static struct capture_slot *take_slot(struct task_table *table)
{
    if (table->free_slots.count)
        return &table->slots[table->free_slots.items[--table->free_slots.count]];
    return table->index.used < CAPTURE_SLOTS ? &table->slots[table->index.used++] : NULL;
}

static bool number_is_reused(const struct polled_process *process)
{
    struct task_status status;
    return procfs_status(process->pid, &status) && status.started != process->started;
}

static void add_thread(struct task_table *table, struct polled_process *process, pid_t tid,
                       bool is_adopted)
{
    if (!process->threads.count && number_is_reused(process))
        return;
    struct task_status status;
    if (!procfs_status(tid, &status) || status.is_exiting)
        return;
    struct capture_slot *slot = take_slot(table);
    table->index.refused += !slot;
    if (!slot)
        return;
    struct polled_thread thread = {.own_number = status.own_number, .needs_look = true};
    thread.met_at = thread.moved_at = thread.seen_at = clock_now();
    task_files_init(&thread.files, process->pid, tid);
    slot_writer_init(&thread.writer, slot, &thread.files, is_adopted);
    memcpy(slot->name, status.name, sizeof(slot->name));
    array_push(&process->threads, thread);
    process->python.pid = process->threads.items[0].files.tid;
}

static void scan_threads(struct task_table *table, struct polled_process *process, bool adopts)
{
    AUTO_IDMAP struct idmap known = {0};
    array_each (thread, &process->threads)
        idmap_put(&known, thread->files.tid, 1);
    AUTO_FOLDER DIR *threads = procfs_threads(process->pid);
    for (pid_t tid; (tid = procfs_next_number(threads));)
        if (!idmap_get(&known, tid))
            add_thread(table, process, tid, adopts);
}

void discovery_adopt_threads(struct task_table *table)
{
    array_each (process, &table->processes)
        if (!(*process)->threads.count)
            scan_threads(table, *process, true);
}

static bool has_thread(const struct polled_process *process, pid_t tid)
{
    array_each (thread, &process->threads)
        if (thread->files.tid == tid)
            return true;
    return false;
}

/* An orphan has a parent from outside its process group, or else our wrapper as process 1. The
 * group is still the one that an ancestor leads, or the one that our command started in. The
 * other end of a pipeline looks the same, but is older than we are. So do the wrapper and the
 * command's parent, which are next to us. */
static const struct polled_process *find_ancestor_of_orphan(const struct task_table *table,
                                                            const struct task_status *task)
{
    if (task->tid == getppid() || task->parent == getpid())
        return NULL;
    const struct polled_process *ancestor =
        task->started > table->started ? task_table_find(table, task->group) : NULL;
    array_each (process, &table->processes)
        if ((*process)->is_command && task->group == (*process)->first_group &&
            task->started >= (*process)->started)
            ancestor = *process;
    struct task_status parent;
    return ancestor && procfs_status(task->parent, &parent) &&
                   (parent.group != task->group || task->parent == getppid()) &&
                   task->tid != task->group
               ? ancestor
               : NULL;
}

/* A daemon leaves its group too. But until it runs another program, its code and stack lie at the
 * same random addresses as those of the process that started the program. */
static const struct polled_process *find_origin_of_daemon(const struct task_table *table,
                                                          const struct task_status *task)
{
    struct task_stat parent;
    if (!task->image || task->started < table->started)
        return NULL;
    array_each (process, &table->processes)
        if ((*process)->image == task->image && task->started >= (*process)->started &&
            procfs_stat((*process)->cpu.parent, &parent) && parent.image != task->image)
            return procfs_stat(task->parent, &parent) && parent.image != task->image ? *process
                                                                                     : NULL;
    return NULL;
}

/* A new process may be found several times. */
static void count_refusal(struct task_table *table, const struct task_status *task)
{
    uint64_t key = key_of_pair(task->started, task->process);
    if (table->refused.count == REFUSALS_KEPT)
        idmap_clear(&table->refused);
    table->untracked += !idmap_get(&table->refused, key);
    idmap_put(&table->refused, key, 1);
}

/* Returns whether it is a new process of the job. */
static bool add_if_of_job(struct task_table *table, const struct task_status *task,
                          const struct source_sink *sink)
{
    struct polled_process *process = task_table_find(table, task->process);
    if (task->is_exiting && !process && task->tid == task->process &&
        task->started <= table->started)
        cpu_audit_note_zombie(table, task->process);
    if (task->is_exiting)
        return false;
    if (process && !has_thread(process, task->tid))
        add_thread(table, process, task->tid, false);
    table->last_new_task_at = process ? clock_now() : table->last_new_task_at;
    if (process || !table->follows_children || task->tid != task->process || task->tid == getpid())
        return false;
    const struct polled_process *parent = task_table_find(table, task->parent);
    parent = parent ? parent : find_ancestor_of_orphan(table, task);
    parent = parent ? parent : find_origin_of_daemon(table, task);
    if (!parent)
        return false;
    table->last_new_task_at = clock_now();
    process = add(table, task->process);
    if (!process) {
        count_refusal(table, task);
        return false;
    }
    code_watch_inherit(process, parent);
    sink->change(sink->context, &(struct change){.kind = CHANGE_FORK,
                                                 .time = clock_now(),
                                                 .pid = parent->pid,
                                                 .other = process->pid});
    scan_threads(table, process, false);
    /* The parent may have run another program since our last look, and the child may not last. */
    code_watch_look(process, task->image, task->name, sink);
    return true;
}

static void add_new_tasks(struct task_table *table, const struct source_sink *sink)
{
    bool lacks_threads =
        new_tasks_find(&table->new_tasks, clock_now() < table->last_new_task_at + EAGERNESS_LASTS);
    /* A child may be listed before its parent. */
    for (bool more = true; more;) {
        more = false;
        array_each (task, &table->new_tasks.found)
            more |= add_if_of_job(table, task, sink);
    }
    if (!lacks_threads)
        return;
    table->index.refused = 0; /* they are counted anew */
    array_each (process, &table->processes)
        scan_threads(table, *process, false);
}

void discovery_update(struct task_table *table, const struct source_sink *sink)
{
    add_new_tasks(table, sink);
    for (size_t i = table->processes.count; i-- > 0;) {
        struct polled_process *process = table->processes.items[i];
        if (process->threads.count)
            continue;
        /* It may have one that we have not met yet. */
        scan_threads(table, process, false);
        if (process->threads.count ||
            !(procfs_has_ended(process->pid) || number_is_reused(process)))
            continue;
        struct change end = {CHANGE_THREAD_EXIT, clock_now(), process->pid, .other = process->pid};
        cpu_audit_note_end(table, task_table_remove(table, process));
        sink->change(sink->context, &end);
    }
}
