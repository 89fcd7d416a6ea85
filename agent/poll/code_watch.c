#include "agent/poll/code_watch.h"

#include "common/clock.h"

#define SIZE_LASTS (100 * MILLISECOND)
#define MAPS_LAST_MAX (5 * SECOND)
#define REST_PER_READING 1000

static void report_exec(struct polled_process *process, const char *name,
                        const struct source_sink *sink)
{
    idmap_clear(&process->mappings);
    process->program = 0;
    sink->change(sink->context,
                 &(struct change){CHANGE_EXEC, clock_now(), process->pid, .mapping.path = name});
}

/* Some sandboxes show nothing else of an exec. */
static void check_program(struct polled_process *process, const struct source_sink *sink)
{
    uint64_t program = process->image ? 0 : procfs_program(process->python.pid);
    struct task_status status;
    if (program && process->program && process->program != program &&
        procfs_status(process->pid, &status))
        report_exec(process, status.name, sink);
    process->program = program ? program : process->program;
}

/* Without a sink, nobody is told of the new ones. */
static void read_maps(struct polled_process *process, const struct source_sink *sink)
{
    struct idmap found = {0};
    size_t added = 0;
    uint64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    AUTO_LINES struct line_reader maps = procfs_lines(process->python.pid, "maps");
    for (struct code_mapping mapping; procfs_next_mapping(&maps, &mapping);) {
        uint64_t key =
            hash_mix(hash_mix(hash_mix(mapping.start, mapping.inode), mapping.end), mapping.offset);
        idmap_put(&found, key, 1);
        if (!sink || idmap_get(&process->mappings, key))
            continue;
        added++;
        sink->change(sink->context,
                     &(struct change){CHANGE_MAP, clock_now(), process->pid, .mapping = mapping});
    }
    process->maps_took = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    /* A wait may have been read without the new code, or with the names of what it has replaced. */
    bool has_lost_any = found.count - added < process->mappings.count;
    uint64_t now = clock_now(),
             doubtful_from = has_lost_any ? process->maps_read_at : now - 2 * SIZE_LASTS;
    array_each (thread, &process->threads)
        thread->needs_look |=
            added && thread->writer.slot->runs && thread->moved_at > doubtful_from;
    idmap_deinit(&process->mappings);
    process->mappings = found;
    process->maps_read_at = now;
}

void code_watch_begin(struct polled_process *process)
{
    read_maps(process, NULL);
}

void code_watch_inherit(struct polled_process *child, const struct polled_process *parent)
{
    child->image = parent->image;
    child->program = parent->program;
    for (size_t i = 0; i < parent->mappings.capacity; i++)
        if (parent->mappings.slots[i].id)
            idmap_put(&child->mappings, parent->mappings.slots[i].key, 1);
}

void code_watch_look(struct polled_process *process, uint64_t image, const char *name,
                     const struct source_sink *sink)
{
    process->ran_at = clock_now();
    process->image = process->image ? process->image : image;
    if (!image || image == process->image)
        return;
    process->image = image;
    report_exec(process, name, sink);
    code_watch_check(process, true, sink);
}

/* Nothing but the mappings shows that a library has been swapped for one of its size. */
static uint64_t maps_last(const struct polled_process *process, uint64_t now)
{
    uint64_t most = process->code_size && now < process->ran_at + SECOND ? MAPS_LAST_MAX : SECOND;
    uint64_t rest = process->maps_took * REST_PER_READING;
    return rest < SIZE_LASTS ? SIZE_LASTS : rest < most ? rest : most;
}

void code_watch_check(struct polled_process *process, bool is_urgent,
                      const struct source_sink *sink)
{
    uint64_t now = clock_now(), lasts = maps_last(process, now);
    bool is_due = process->ran_at > process->maps_read_at && now > process->maps_read_at + lasts;
    bool size_is_due =
        process->ran_at > process->size_read_at && now > process->size_read_at + SIZE_LASTS;
    if (!process->threads.count || !(is_urgent || is_due || size_is_due))
        return;
    uint64_t size = task_read_code_size(&process->threads.items[0].files);
    bool has_changed = size != process->code_size;
    process->code_size = size;
    process->size_read_at = now;
    check_program(process, sink);
    if (is_urgent || is_due || has_changed || !process->mappings.count)
        read_maps(process, sink);
}
