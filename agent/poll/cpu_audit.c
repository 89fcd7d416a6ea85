#include "agent/poll/cpu_audit.h"

#include "common/clock.h"
#include "common/minmax.h"

#include <unistd.h>

#define READING_RESTS (100 * MILLISECOND) /* longer than it takes to notice a fork or an exit */
#define ROUNDING (20 * MILLISECOND)       /* `cutime` and `cstime` each come in hundredths */
#define ZOMBIES_MAX 4096
#define PIECES_MAX 256
#define THREAD_NAME "[brief tasks]"

/* Fails once the process has been reaped. */
static bool read_stat(struct cpu_usage *usage, struct task_stat *stat)
{
    if (!procfs_stat(usage->pid, stat) || stat->started != usage->started)
        return false;
    usage->parent = stat->parent;
    return true;
}

void cpu_audit_read(struct cpu_usage *usage)
{
    clockid_t clock;
    struct timespec own;
    struct task_stat stat;
    usage->read_at = clock_now();
    if (clock_getcpuclockid(usage->pid, &clock) != 0 || clock_gettime(clock, &own) < 0)
        return;
    /* To reap a child, it must have run; but its clock may lag. */
    bool is_idle = timespec_ns(own) == usage->kernel.own &&
                   usage->counted.children <= usage->kernel.children + ROUNDING;
    if (is_idle || !read_stat(usage, &stat))
        return;
    usage->kernel = (struct cpu_amounts){timespec_ns(own),
                                         stat.children_ticks * (SECOND / sysconf(_SC_CLK_TCK))};
}

static struct cpu_usage *find_zombie(const struct task_table *table, pid_t pid)
{
    array_each (zombie, &table->zombies)
        if (zombie->pid == pid)
            return zombie;
    return NULL;
}

void cpu_audit_note_end(struct task_table *table, struct cpu_usage usage)
{
    /* Its children have another parent now. */
    struct task_stat stat;
    array_each (process, &table->processes)
        if ((*process)->cpu.parent == usage.pid)
            read_stat(&(*process)->cpu, &stat);
    if (!table->follows_children || usage.is_closed || table->zombies.count == ZOMBIES_MAX)
        return;
    array_push(&table->zombies, usage);
    struct cpu_usage *zombie = &table->zombies.items[table->zombies.count - 1];
    zombie->read_at = 0;
    if (zombie->lacks_baseline) {
        cpu_audit_read(zombie);
        zombie->counted = zombie->kernel;
    }
}

void cpu_audit_note_zombie(struct task_table *table, pid_t pid)
{
    struct task_stat stat;
    if (!find_zombie(table, pid) && procfs_stat(pid, &stat) && task_table_find(table, stat.parent))
        cpu_audit_note_end(
            table, (struct cpu_usage){pid, stat.parent, stat.started, .lacks_baseline = true});
}

/* The parent may have ended too, and may even have been reaped before we noticed either. */
static void credit_parent(struct task_table *table, struct cpu_usage *child)
{
    struct polled_process *parent = task_table_find(table, child->parent);
    struct cpu_usage *heir = parent ? &parent->cpu : find_zombie(table, child->parent);
    uint64_t amount = child->counted.own + child->counted.children;
    child->counted = (struct cpu_amounts){0};
    if (!heir || !amount)
        return;
    heir->counted.children += amount;
    if (!parent && !heir->read_at)
        credit_parent(table, heir);
}

/* A zombie's `read_at` is zero once it is gone. */
static void credit_reaped(struct task_table *table)
{
    struct task_stat stat;
    array_each (zombie, &table->zombies)
        zombie->read_at = read_stat(zombie, &stat) ? clock_now() : 0;
    array_each (zombie, &table->zombies)
        if (!zombie->read_at)
            credit_parent(table, zombie);
    for (size_t i = table->zombies.count; i-- > 0;)
        if (!table->zombies.items[i].read_at)
            table->zombies.items[i] = table->zombies.items[--table->zombies.count];
}

/* Several cores' worth goes in several samples, so that none reaches back before its time. */
static void write_unseen(const struct cpu_usage *usage, uint64_t amount,
                         const struct source_sink *sink)
{
    struct unseen_time unseen = {usage->pid, 0, THREAD_NAME, clock_now(), 0};
    uint64_t piece = unseen.time - usage->settled_at;
    piece = piece > amount / PIECES_MAX ? piece : amount / PIECES_MAX + 1;
    for (; amount; amount -= unseen.amount) {
        unseen.amount = min_u64(amount, piece);
        sink->unseen(sink->context, &unseen);
    }
}

static uint64_t counted_of_threads(const struct polled_process *process)
{
    uint64_t sum = 0;
    array_each (thread, &process->threads)
        sum += thread->writer.ran;
    return sum;
}

static void settle(const struct task_table *table, struct polled_process *process,
                   const struct source_sink *sink)
{
    struct cpu_usage *usage = &process->cpu;
    if (usage->is_closed)
        return;
    uint64_t own = sub_sat(usage->kernel.own, usage->counted.own + counted_of_threads(process));
    uint64_t children = sub_sat(usage->kernel.children, usage->counted.children);
    bool is_written = !usage->lacks_baseline;
    if (is_written && own + (table->follows_children ? children : 0) < ROUNDING)
        return;
    if (is_written)
        write_unseen(usage, own + (table->follows_children ? children : 0), sink);
    usage->counted.own += own;
    usage->counted.children += children;
    usage->settled_at = clock_now();
    usage->lacks_baseline = false;
}

/* For children that have been reaped before we noticed their end. */
static void close_reaped_children(struct task_table *table, struct cpu_usage *parent)
{
    struct task_stat stat;
    array_each (process, &table->processes) {
        struct cpu_usage *child = &(*process)->cpu;
        if (child->parent != parent->pid || child->is_closed || read_stat(child, &stat))
            continue;
        child->is_closed = true;
        close_reaped_children(table, child);
        parent->counted.children +=
            child->counted.own + child->counted.children + counted_of_threads(*process);
    }
}

void cpu_audit_settle(struct task_table *table, struct polled_process *process,
                      const struct source_sink *sink)
{
    if (process->cpu.kernel.children > process->cpu.counted.children) {
        credit_reaped(table);
        close_reaped_children(table, &process->cpu);
    }
    settle(table, process, sink);
}

static bool reading_has_rested(const struct task_table *table, const struct polled_process *process)
{
    uint64_t read_at = process->cpu.read_at;
    array_each (thread, &process->threads)
        if (thread->writer.looked_at < read_at)
            return false;
    return read_at < table->audited_at;
}

void cpu_audit_round(struct task_table *table, const struct source_sink *sink)
{
    array_each (process, &table->processes) {
        if ((*process)->cpu.lacks_baseline && (*process)->threads.count) {
            cpu_audit_read(&(*process)->cpu);
            settle(table, *process, sink);
        }
    }
    if (clock_now() < table->audited_at + READING_RESTS)
        return;
    credit_reaped(table);
    array_each (process, &table->processes) {
        struct cpu_usage *usage = &(*process)->cpu;
        if (usage->lacks_baseline || !reading_has_rested(table, *process))
            continue;
        settle(table, *process, sink);
        cpu_audit_read(usage);
        /* A parent that ignores SIGCHLD gains nothing from its children. */
        if (usage->counted.children > usage->kernel.children + ROUNDING)
            usage->counted.children = usage->kernel.children + ROUNDING;
    }
    table->audited_at = clock_now();
}
