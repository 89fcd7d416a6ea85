#include "agent/poll/roster.h"

#include "agent/poll/code_watch.h"
#include "common/clock.h"

#include <errno.h>
#include <unistd.h>

#define EAGERNESS_LASTS SECOND
#define REFUSALS_KEPT 65536

void roster_init(struct roster *roster, const struct source_options *options)
{
    roster->follows_children = options->follows_children;
    roster->keeps_wall_time = options->keeps_wall_time;
    roster->slots = alloc_zeroed(CAPTURE_SLOTS * sizeof(*roster->slots));
    births_init(&roster->births);
    struct task_status ours = {0};
    procfs_status(getpid(), &ours);
    roster->started = ours.started;
}

static void destroy(struct roster *roster, struct polled_process *process, bool has_ended)
{
    while (process->threads.count)
        roster_end_thread(roster, process, process->threads.items);
    if (has_ended)
        cpu_audit_note_end(roster, &process->cpu);
    array_deinit(&process->threads);
    thread_states_deinit(&process->states);
    known_codes_deinit(&process->codes);
    idmap_deinit(&process->mappings);
    free(process);
}

void roster_deinit(struct roster *roster)
{
    array_each (process, &roster->processes)
        destroy(roster, *process, false);
    array_deinit(&roster->processes);
    array_deinit(&roster->zombies);
    array_deinit(&roster->free_slots);
    idmap_deinit(&roster->refused);
    births_deinit(&roster->births);
    free(roster->slots);
}

struct polled_process *roster_find(const struct roster *roster, pid_t pid)
{
    array_each (process, &roster->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

static struct polled_process *add(struct roster *roster, pid_t pid)
{
    if (roster->processes.count == CAPTURE_TARGETS) {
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
        (struct cpu_account){pid, status.parent, status.started, .settled_at = clock_now()};
    array_push(&roster->processes, process);
    return process;
}

struct polled_process *roster_add(struct roster *roster, pid_t pid)
{
    struct polled_process *process = add(roster, pid);
    if (!process)
        return NULL;
    code_watch_begin(process);
    process->cpu.lacks_baseline = true;
    return process;
}

void roster_remove(struct roster *roster, struct polled_process *process)
{
    array_each (each, &roster->processes)
        if (*each == process)
            *each = roster->processes.items[--roster->processes.count];
    destroy(roster, process, true);
}

void roster_mark(struct roster *roster, const struct polled_thread *thread)
{
    roster->index.marks[thread->keeper.slot - roster->slots] = SLOT_CHANGED;
}

void roster_end_thread(struct roster *roster, struct polled_process *process,
                       struct polled_thread *thread)
{
    timekeeper_end(&thread->keeper, thread->seen_at, clock_now());
    process->cpu.counted.own += thread->keeper.ran;
    roster_mark(roster, thread);
    if (!roster->keeps_wall_time)
        array_push(&roster->free_slots, thread->keeper.slot - roster->slots);
    thread_clock_close(&thread->clock);
    backlog_deinit(&thread->backlog);
    task_files_deinit(&thread->files);
    *thread = process->threads.items[--process->threads.count];
    if (process->threads.count)
        process->python.pid = process->threads.items[0].files.tid;
}

static struct capture_slot *take_slot(struct roster *roster)
{
    if (roster->free_slots.count)
        return &roster->slots[roster->free_slots.items[--roster->free_slots.count]];
    return roster->index.used < CAPTURE_SLOTS ? &roster->slots[roster->index.used++] : NULL;
}

static bool number_is_reused(const struct polled_process *process)
{
    struct task_status status;
    return procfs_status(process->pid, &status) && status.started != process->started;
}

static void add_thread(struct roster *roster, struct polled_process *process, pid_t tid,
                       bool is_adopted)
{
    if (!process->threads.count && number_is_reused(process))
        return;
    struct task_status status;
    if (!procfs_status(tid, &status) || status.is_exiting)
        return;
    struct capture_slot *slot = take_slot(roster);
    roster->index.refused += !slot;
    if (!slot)
        return;
    struct polled_thread thread = {.own_number = status.own_number, .needs_look = true};
    thread.met_at = thread.moved_at = thread.seen_at = clock_now();
    task_files_init(&thread.files, process->pid, tid);
    timekeeper_init(&thread.keeper, slot, &thread.files, is_adopted);
    memcpy(slot->name, status.name, sizeof(slot->name));
    array_push(&process->threads, thread);
    process->python.pid = process->threads.items[0].files.tid;
}

struct thread_scan {
    struct roster *roster;
    struct polled_process *process;
    struct idmap known;
    bool adopts;
};

static void meet_thread(void *context, pid_t tid)
{
    struct thread_scan *scan = context;
    if (!idmap_get(&scan->known, tid))
        add_thread(scan->roster, scan->process, tid, scan->adopts);
}

static void scan_threads(struct roster *roster, struct polled_process *process, bool adopts)
{
    struct thread_scan scan = {.roster = roster, .process = process, .adopts = adopts};
    array_each (thread, &process->threads)
        idmap_put(&scan.known, thread->files.tid, 1);
    AUTO_FREE char *folder = alloc_printf("/proc/%d/task", process->pid);
    procfs_each_number(folder, meet_thread, &scan);
    idmap_deinit(&scan.known);
}

void roster_adopt_threads(struct roster *roster)
{
    array_each (process, &roster->processes)
        if (!(*process)->threads.count)
            scan_threads(roster, *process, true);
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
static const struct polled_process *find_ancestor_of_orphan(const struct roster *roster,
                                                            const struct birth *birth)
{
    if (birth->tid == getppid() || birth->parent == getpid())
        return NULL;
    const struct polled_process *ancestor =
        birth->started > roster->started ? roster_find(roster, birth->group) : NULL;
    array_each (process, &roster->processes)
        if ((*process)->is_command && birth->group == (*process)->first_group &&
            birth->started >= (*process)->started)
            ancestor = *process;
    struct task_status parent;
    return ancestor && procfs_status(birth->parent, &parent) &&
                   (parent.group != birth->group || birth->parent == getppid()) &&
                   birth->tid != birth->group
               ? ancestor
               : NULL;
}

/* A daemon leaves its group too. But until it runs another program, its code and stack lie at the
 * same random addresses as those of the process that started the program. */
static const struct polled_process *find_origin_of_daemon(const struct roster *roster,
                                                          const struct birth *birth)
{
    struct task_stat parent;
    if (!birth->image || birth->started < roster->started)
        return NULL;
    array_each (process, &roster->processes)
        if ((*process)->image == birth->image && birth->started >= (*process)->started &&
            procfs_stat((*process)->cpu.parent, &parent) && parent.image != birth->image)
            return procfs_stat(birth->parent, &parent) && parent.image != birth->image ? *process
                                                                                       : NULL;
    return NULL;
}

/* A birth may be found several times. */
static void count_refusal(struct roster *roster, const struct birth *birth)
{
    uint64_t key = key_of_pair(birth->started, birth->process);
    if (roster->refused.count == REFUSALS_KEPT)
        idmap_clear(&roster->refused);
    roster->untracked += !idmap_get(&roster->refused, key);
    idmap_put(&roster->refused, key, 1);
}

/* Returns whether it is a new process of the job. */
static bool admit(struct roster *roster, const struct birth *birth, const struct source_sink *sink)
{
    struct polled_process *process = roster_find(roster, birth->process);
    if (birth->has_ended && !process && birth->tid == birth->process &&
        birth->started <= roster->started)
        cpu_audit_note_zombie(roster, birth->process);
    if (birth->has_ended)
        return false;
    if (process && !has_thread(process, birth->tid))
        add_thread(roster, process, birth->tid, false);
    roster->last_birth = process ? clock_now() : roster->last_birth;
    if (process || !roster->follows_children || birth->tid != birth->process ||
        birth->tid == getpid())
        return false;
    const struct polled_process *parent = roster_find(roster, birth->parent);
    parent = parent ? parent : find_ancestor_of_orphan(roster, birth);
    parent = parent ? parent : find_origin_of_daemon(roster, birth);
    if (!parent)
        return false;
    roster->last_birth = clock_now();
    process = add(roster, birth->process);
    if (!process) {
        count_refusal(roster, birth);
        return false;
    }
    code_watch_inherit(process, parent);
    sink->change(sink->context, &(struct change){.kind = CHANGE_FORK,
                                                 .time = clock_now(),
                                                 .pid = parent->pid,
                                                 .other = process->pid});
    scan_threads(roster, process, false);
    /* The parent may have run another program since our last look, and the child may not last. */
    code_watch_look(process, birth->image, birth->name, sink);
    return true;
}

static void admit_newcomers(struct roster *roster, const struct source_sink *sink)
{
    bool lacks_threads =
        births_find(&roster->births, clock_now() < roster->last_birth + EAGERNESS_LASTS);
    /* A child may be listed before its parent. */
    for (bool more = true; more;) {
        more = false;
        array_each (birth, &roster->births.found)
            more |= admit(roster, birth, sink);
    }
    if (!lacks_threads)
        return;
    roster->index.refused = 0; /* they are counted anew */
    array_each (process, &roster->processes)
        scan_threads(roster, *process, false);
}

void roster_update(struct roster *roster, const struct source_sink *sink)
{
    admit_newcomers(roster, sink);
    for (size_t i = roster->processes.count; i-- > 0;) {
        struct polled_process *process = roster->processes.items[i];
        if (process->threads.count)
            continue;
        /* It may have one that we have not met yet. */
        scan_threads(roster, process, false);
        if (process->threads.count ||
            !(procfs_has_ended(process->pid) || number_is_reused(process)))
            continue;
        struct change end = {CHANGE_THREAD_EXIT, clock_now(), process->pid, process->pid, {0}};
        roster_remove(roster, process);
        sink->change(sink->context, &end);
    }
}
