#include "agent/poll/roster.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define SCAN_PAUSE_MIN (20 * MILLISECOND)
#define SCAN_PAUSE_MAX (2 * SECOND)
#define REST_PER_SCAN 50

void roster_init(struct roster *roster, const struct source_options *options)
{
    roster->follows_children = options->follows_children;
    roster->keeps_wall_time = options->keeps_wall_time;
    roster->slots = alloc_zeroed(CAPTURE_SLOTS * sizeof(*roster->slots));
    roster->last_pid_file = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
}

void roster_deinit(struct roster *roster)
{
    while (roster->processes.count)
        roster_remove(roster, roster->processes.items[0]);
    array_deinit(&roster->processes);
    array_deinit(&roster->free_slots);
    idmap_deinit(&roster->strangers);
    close_indirect(&roster->last_pid_file);
    free(roster->slots);
}

struct polled_process *roster_find(const struct roster *roster, pid_t pid)
{
    array_each (process, &roster->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}

struct polled_process *roster_add(struct roster *roster, pid_t pid)
{
    if (roster->processes.count == CAPTURE_TARGETS) {
        errno = E2BIG;
        return NULL;
    }
    struct polled_process *process = alloc_zeroed(sizeof(*process));
    process->pid = process->python.pid = pid;
    array_push(&roster->processes, process);
    return process;
}

void roster_remove(struct roster *roster, struct polled_process *process)
{
    while (process->threads.count)
        roster_end_thread(roster, process, process->threads.items);
    array_each (each, &roster->processes)
        if (*each == process)
            *each = roster->processes.items[--roster->processes.count];
    array_deinit(&process->threads);
    thread_states_deinit(&process->states);
    idmap_deinit(&process->mappings);
    free(process);
}

void roster_mark(struct roster *roster, const struct polled_thread *thread)
{
    roster->index.marks[thread->keeper.slot - roster->slots] = SLOT_CHANGED;
}

void roster_end_thread(struct roster *roster, struct polled_process *process,
                       struct polled_thread *thread)
{
    timekeeper_end(&thread->keeper, clock_now());
    roster_mark(roster, thread);
    if (!roster->keeps_wall_time)
        array_push(&roster->free_slots, thread->keeper.slot - roster->slots);
    thread_clock_close(&thread->clock);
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

struct thread_scan {
    struct roster *roster;
    struct polled_process *process;
    struct idmap known;
    bool adopts;
};

static void meet_thread(void *context, pid_t tid)
{
    struct thread_scan *scan = context;
    struct polled_process *process = scan->process;
    if (idmap_get(&scan->known, tid))
        return;
    struct polled_thread thread = {.needs_look = true};
    struct look look = {.time = clock_now()};
    struct task_status status;
    task_files_init(&thread.files, process->pid, tid);
    bool is_alive = procfs_status(tid, &status) && task_read_times(&thread.files, &look.times) &&
                    task_read_state(&thread.files, &look.state);
    task_files_deinit(&thread.files);
    struct capture_slot *slot = is_alive ? take_slot(scan->roster) : NULL;
    scan->roster->index.refused += is_alive && !slot;
    if (!slot)
        return;
    thread.own_number = status.own_number;
    thread.moved_at = look.time;
    timekeeper_init(&thread.keeper, slot, &thread.files, &look, scan->adopts);
    array_push(&process->threads, thread);
    process->python.pid = process->threads.items[0].files.tid;
    process->image = process->image ? process->image : look.state.image;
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

struct newcomer {
    pid_t pid, parent; /* no parent once it has joined */
};

struct process_scan {
    const struct roster *roster;
    struct idmap strangers;
    ARRAY(struct newcomer) newcomers;
};

static void meet_process(void *context, pid_t pid)
{
    struct process_scan *scan = context;
    struct task_status status;
    if (!idmap_get(&scan->roster->strangers, pid) && pid != getpid() &&
        !roster_find(scan->roster, pid) && procfs_status(pid, &status) && !status.is_exiting)
        array_push(&scan->newcomers, (struct newcomer){pid, status.parent});
    idmap_put(&scan->strangers, pid, 1);
}

static bool admit(struct roster *roster, struct newcomer *newcomer, const struct source_sink *sink)
{
    const struct polled_process *parent = roster_find(roster, newcomer->parent);
    if (!newcomer->parent || !parent)
        return false;
    newcomer->parent = 0;
    struct polled_process *child = roster_add(roster, newcomer->pid);
    roster->untracked += !child;
    if (!child)
        return false;
    child->image = parent->image;
    child->program = parent->program;
    sink->change(sink->context, &(struct change){.kind = CHANGE_FORK,
                                                 .time = clock_now(),
                                                 .pid = parent->pid,
                                                 .other = child->pid});
    return true;
}

static void scan_processes(struct roster *roster, const struct source_sink *sink)
{
    struct process_scan scan = {.roster = roster};
    procfs_each_number("/proc", meet_process, &scan);
    idmap_deinit(&roster->strangers);
    roster->strangers = scan.strangers;
    for (bool more = true; more;) {
        more = false;
        array_each (newcomer, &scan.newcomers)
            more |= admit(roster, newcomer, sink);
    }
    array_deinit(&scan.newcomers);
}

/* The last id given to any thread or process; zero where the kernel does not tell. */
static uint64_t read_last_pid(const struct roster *roster)
{
    char text[128] = "";
    const char *last =
        pread(roster->last_pid_file, text, sizeof(text) - 1, 0) > 0 ? strrchr(text, ' ') : NULL;
    return last ? strtoull(last, NULL, 10) : 0;
}

static bool scan_is_due(struct roster *roster, uint64_t now)
{
    if (now < roster->scan_due)
        return false;
    roster->scan_due = now + SCAN_PAUSE_MIN;
    uint64_t last_pid = read_last_pid(roster);
    /* Two, because an id is given out before /proc shows it. */
    if (!last_pid || last_pid != roster->last_pid)
        roster->scans_owed = 2;
    roster->last_pid = last_pid;
    return roster->scans_owed || now > roster->scanned_at + SCAN_PAUSE_MAX;
}

static void scan(struct roster *roster, const struct source_sink *sink)
{
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    bool is_routine = !roster->scans_owed;
    roster->scans_owed -= !is_routine;
    roster->index.refused = 0;
    if (roster->follows_children && !is_routine)
        scan_processes(roster, sink);
    array_each (process, &roster->processes)
        scan_threads(roster, *process, false);
    uint64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) * REST_PER_SCAN;
    roster->scanned_at = clock_now();
    roster->scan_due += rest < SCAN_PAUSE_MAX ? rest : SCAN_PAUSE_MAX;
}

void roster_update(struct roster *roster, const struct source_sink *sink)
{
    if (scan_is_due(roster, clock_now()))
        scan(roster, sink);
    for (size_t i = roster->processes.count; i-- > 0;) {
        struct polled_process *process = roster->processes.items[i];
        if (process->threads.count)
            continue;
        /* It may have one that we have not met yet. */
        scan_threads(roster, process, false);
        if (process->threads.count || !procfs_has_ended(process->pid))
            continue;
        struct change end = {CHANGE_THREAD_EXIT, clock_now(), process->pid, process->pid, {0}};
        roster_remove(roster, process);
        sink->change(sink->context, &end);
    }
}
