#include "agent/process/tidy.h"

#define THREADS_SPARE 32

static void note_thread(void *present, pid_t tid)
{
    idmap_put(present, tid, 1);
}

static void tidy_threads(struct process *process)
{
    struct idmap present = {0};
    AUTO_FREE char *folder = alloc_printf("/proc/%u/task", process->described.pid);
    procfs_each_number(folder, note_thread, &present);
    size_t count = process->threads_kept = 0;
    idmap_deinit(&process->thread_ids);
    array_each (thread, &process->threads) {
        bool is_missing = !idmap_get(&present, thread->described.tid);
        if (is_missing && thread->was_missing) {
            known_thread_deinit(thread);
            continue;
        }
        thread->was_missing = is_missing;
        process->threads_kept += !is_missing;
        process->threads.items[count++] = *thread;
        idmap_put(&process->thread_ids, thread->described.tid, count);
    }
    process->thread_serial += count < process->threads.count;
    process->threads.count = count;
    idmap_deinit(&present);
}

/* Closes the gaps that were left in place of mappings. */
static void close_gaps(struct address_space *space)
{
    size_t count = 0;
    array_each (mapping, &space->mappings)
        if (mapping->module)
            space->mappings.items[count++] = *mapping;
    space->mappings.count = count;
}

bool tidy_range(struct process *process, const struct code_mapping *range)
{
    size_t before = process->space.mappings.count;
    array_each (mapping, &process->space.mappings)
        if (mapping->start < range->end && range->start < mapping->end)
            address_space_release(&process->space, mapping);
    close_gaps(&process->space);
    return process->space.mappings.count < before;
}

/* Our mappings and those of /proc both come in order. */
struct comparison {
    struct address_space *space;
    size_t next, present;
    bool has_any;
};

/* /proc has this range next, so those of ours that end before it are missing. */
static void compare_up_to(struct comparison *comparison, uint64_t start, uint64_t end)
{
    struct address_space *space = comparison->space;
    for (; comparison->next < space->mappings.count; comparison->next++) {
        struct mapping *ours = &space->mappings.items[comparison->next];
        if (ours->start >= end)
            return;
        bool is_missing = ours->end <= start;
        if (is_missing && ours->was_missing)
            address_space_release(space, ours);
        ours->was_missing = is_missing;
        comparison->present += !is_missing;
    }
}

static void compare_mapping(void *context, const struct code_mapping *present)
{
    struct comparison *comparison = context;
    comparison->has_any = true;
    compare_up_to(comparison, present->start, present->end);
}

static void tidy_mappings(struct process *process)
{
    struct address_space *space = &process->space;
    struct comparison comparison = {.space = space};
    procfs_each_mapping(space->pid, compare_mapping, &comparison);
    /* If it shows none, it is closed to us or ending, and all are taken to be there. */
    compare_up_to(&comparison, comparison.has_any ? UINT64_MAX : 0, UINT64_MAX);
    process->mappings_kept = comparison.present;
    close_gaps(space);
}

void tidy_process(struct process *process)
{
    if (process->threads.count > process->threads_kept + process->threads_kept / 8 + THREADS_SPARE)
        tidy_threads(process);
    if (process->space.mappings.count > process->mappings_kept) /* each may pin a deleted file */
        tidy_mappings(process);
}

void tidy_shed(struct process *process)
{
    array_each (mapping, &process->space.mappings)
        module_shed(mapping->module);
    perf_map_deinit(&process->space.perf_map);
    python_codes_clear(&process->interpreter.codes);
}
