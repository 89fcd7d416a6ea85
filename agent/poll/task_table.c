#include "agent/poll/task_table.h"

#include "common/clock.h"

#include <unistd.h>

void task_table_init(struct task_table *table, const struct source_options *options)
{
    table->follows_children = options->follows_children;
    table->keeps_wall_time = options->keeps_wall_time;
    table->slots = alloc_zeroed(CAPTURE_SLOTS * sizeof(*table->slots));
    new_tasks_init(&table->new_tasks);
    struct task_status ours = {0};
    procfs_status(getpid(), &ours);
    table->started = ours.started;
}

void task_table_mark(struct task_table *table, const struct polled_thread *thread)
{
    table->index.marks[thread->writer.slot - table->slots] = SLOT_CHANGED;
}

void task_table_end_thread(struct task_table *table, struct polled_process *process,
                           struct polled_thread *thread)
{
    slot_writer_end(&thread->writer, thread->seen_at, clock_now());
    process->cpu.counted.own += thread->writer.ran;
    task_table_mark(table, thread);
    if (!table->keeps_wall_time)
        array_push(&table->free_slots, thread->writer.slot - table->slots);
    thread_clock_close(&thread->clock);
    deferred_deinit(&thread->deferred);
    task_files_deinit(&thread->files);
    *thread = process->threads.items[--process->threads.count];
    if (process->threads.count)
        process->python.pid = process->threads.items[0].files.tid;
}

struct cpu_usage task_table_remove(struct task_table *table, struct polled_process *process)
{
    array_each (each, &table->processes)
        if (*each == process)
            *each = table->processes.items[--table->processes.count];
    while (process->threads.count)
        task_table_end_thread(table, process, process->threads.items);
    struct cpu_usage usage = process->cpu;
    array_deinit(&process->threads);
    thread_states_deinit(&process->states);
    known_codes_deinit(&process->codes);
    idmap_deinit(&process->mappings);
    free(process);
    return usage;
}

void task_table_deinit(struct task_table *table)
{
    for (size_t i = table->processes.count; i-- > 0;)
        task_table_remove(table, table->processes.items[i]);
    array_deinit(&table->processes);
    array_deinit(&table->zombies);
    array_deinit(&table->free_slots);
    idmap_deinit(&table->refused);
    new_tasks_deinit(&table->new_tasks);
    free(table->slots);
}

struct polled_process *task_table_find(const struct task_table *table, pid_t pid)
{
    array_each (process, &table->processes)
        if ((*process)->pid == pid)
            return *process;
    return NULL;
}
