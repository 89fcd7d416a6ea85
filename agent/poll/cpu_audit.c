#include "agent/poll/cpu_audit.h"

#include "agent/poll/roster.h"
#include "common/clock.h"

#include <unistd.h>

#define READING_RESTS (100 * MILLISECOND) /* longer than it takes to notice a birth or an end */
#define ROUNDING (20 * MILLISECOND)       /* `cutime` and `cstime` each come in hundredths */
#define ZOMBIES_MAX 4096
#define PIECES_MAX 256
#define THREAD_NAME "[brief tasks]"

static uint64_t excess(uint64_t amount, uint64_t other)
{
    return amount > other ? amount - other : 0;
}

/* Fails once the process has been reaped. */
static bool read_stat(struct cpu_account *account, struct task_stat *stat)
{
    if (!procfs_stat(account->pid, stat) || stat->started != account->started)
        return false;
    account->parent = stat->parent;
    return true;
}

static void read_kernel(struct cpu_account *account)
{
    clockid_t clock;
    struct timespec own;
    struct task_stat stat;
    account->read_at = clock_now();
    if (clock_getcpuclockid(account->pid, &clock) != 0 || clock_gettime(clock, &own) < 0)
        return;
    /* To reap a child, it must have run; but its clock may lag. */
    bool is_idle = timespec_ns(own) == account->kernel.own &&
                   account->counted.children <= account->kernel.children + ROUNDING;
    if (is_idle || !read_stat(account, &stat))
        return;
    account->kernel = (struct cpu_amounts){timespec_ns(own),
                                           stat.children_ticks * (SECOND / sysconf(_SC_CLK_TCK))};
}

void cpu_audit_read(struct polled_process *process)
{
    read_kernel(&process->cpu);
}

static struct cpu_account *find_zombie(const struct roster *roster, pid_t pid)
{
    array_each (zombie, &roster->zombies)
        if (zombie->pid == pid)
            return zombie;
    return NULL;
}

void cpu_audit_note_end(struct roster *roster, const struct cpu_account *account)
{
    /* Its children have another parent now. */
    struct task_stat stat;
    array_each (process, &roster->processes)
        if ((*process)->cpu.parent == account->pid)
            read_stat(&(*process)->cpu, &stat);
    if (!roster->follows_children || account->is_closed || roster->zombies.count == ZOMBIES_MAX)
        return;
    array_push(&roster->zombies, *account);
    struct cpu_account *zombie = &roster->zombies.items[roster->zombies.count - 1];
    zombie->read_at = 0;
    if (zombie->lacks_baseline) {
        read_kernel(zombie);
        zombie->counted = zombie->kernel;
    }
}

void cpu_audit_note_zombie(struct roster *roster, pid_t pid)
{
    struct task_stat stat;
    if (!find_zombie(roster, pid) && procfs_stat(pid, &stat) && roster_find(roster, stat.parent))
        cpu_audit_note_end(
            roster, &(struct cpu_account){pid, stat.parent, stat.started, .lacks_baseline = true});
}

/* The parent may have ended too, and may even have been reaped before we noticed either. */
static void credit_parent(struct roster *roster, struct cpu_account *child)
{
    struct polled_process *parent = roster_find(roster, child->parent);
    struct cpu_account *heir = parent ? &parent->cpu : find_zombie(roster, child->parent);
    uint64_t amount = child->counted.own + child->counted.children;
    child->counted = (struct cpu_amounts){0};
    if (!heir || !amount)
        return;
    heir->counted.children += amount;
    if (!parent && !heir->read_at)
        credit_parent(roster, heir);
}

/* A zombie's `read_at` is zero once it is gone. */
static void credit_reaped(struct roster *roster)
{
    struct task_stat stat;
    array_each (zombie, &roster->zombies)
        zombie->read_at = read_stat(zombie, &stat) ? clock_now() : 0;
    array_each (zombie, &roster->zombies)
        if (!zombie->read_at)
            credit_parent(roster, zombie);
    for (size_t i = roster->zombies.count; i-- > 0;)
        if (!roster->zombies.items[i].read_at)
            roster->zombies.items[i] = roster->zombies.items[--roster->zombies.count];
}

/* Several cores' worth goes in several samples, so that none reaches back before its time. */
static void write_unseen(const struct cpu_account *account, uint64_t amount,
                         const struct source_sink *sink)
{
    struct unseen_time unseen = {account->pid, 0, THREAD_NAME, clock_now(), 0};
    uint64_t piece = unseen.time - account->settled_at;
    piece = piece > amount / PIECES_MAX ? piece : amount / PIECES_MAX + 1;
    for (; amount; amount -= unseen.amount) {
        unseen.amount = amount < piece ? amount : piece;
        sink->unseen(sink->context, &unseen);
    }
}

static uint64_t counted_of_threads(const struct polled_process *process)
{
    uint64_t sum = 0;
    array_each (thread, &process->threads)
        sum += thread->keeper.ran;
    return sum;
}

static void settle(const struct roster *roster, struct polled_process *process,
                   const struct source_sink *sink)
{
    struct cpu_account *account = &process->cpu;
    if (account->is_closed)
        return;
    uint64_t own = excess(account->kernel.own, account->counted.own + counted_of_threads(process));
    uint64_t children = excess(account->kernel.children, account->counted.children);
    bool is_written = !account->lacks_baseline;
    if (is_written && own + (roster->follows_children ? children : 0) < ROUNDING)
        return;
    if (is_written)
        write_unseen(account, own + (roster->follows_children ? children : 0), sink);
    account->counted.own += own;
    account->counted.children += children;
    account->settled_at = clock_now();
    account->lacks_baseline = false;
}

/* For children that have been reaped before we noticed their end. */
static void close_reaped_children(struct roster *roster, struct cpu_account *parent)
{
    struct task_stat stat;
    array_each (process, &roster->processes) {
        struct cpu_account *child = &(*process)->cpu;
        if (child->parent != parent->pid || child->is_closed || read_stat(child, &stat))
            continue;
        child->is_closed = true;
        close_reaped_children(roster, child);
        parent->counted.children +=
            child->counted.own + child->counted.children + counted_of_threads(*process);
    }
}

void cpu_audit_settle(struct roster *roster, struct polled_process *process,
                      const struct source_sink *sink)
{
    if (process->cpu.kernel.children > process->cpu.counted.children) {
        credit_reaped(roster);
        close_reaped_children(roster, &process->cpu);
    }
    settle(roster, process, sink);
}

static bool reading_has_rested(const struct roster *roster, const struct polled_process *process)
{
    uint64_t read_at = process->cpu.read_at;
    array_each (thread, &process->threads)
        if (thread->keeper.looked_at < read_at)
            return false;
    return read_at < roster->audited_at;
}

void cpu_audit_round(struct roster *roster, const struct source_sink *sink)
{
    array_each (process, &roster->processes) {
        if ((*process)->cpu.lacks_baseline && (*process)->threads.count) {
            read_kernel(&(*process)->cpu);
            settle(roster, *process, sink);
        }
    }
    if (clock_now() < roster->audited_at + READING_RESTS)
        return;
    credit_reaped(roster);
    array_each (process, &roster->processes) {
        struct cpu_account *account = &(*process)->cpu;
        if (account->lacks_baseline || !reading_has_rested(roster, *process))
            continue;
        settle(roster, *process, sink);
        read_kernel(account);
        /* A parent that ignores SIGCHLD gains nothing from its children. */
        if (account->counted.children > account->kernel.children + ROUNDING)
            account->counted.children = account->kernel.children + ROUNDING;
    }
    roster->audited_at = clock_now();
}
