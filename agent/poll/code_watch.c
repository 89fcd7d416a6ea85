#include "agent/poll/code_watch.h"

#include "common/clock.h"

#include <sys/stat.h>

#define SIZE_LASTS (100 * MILLISECOND)
#define MAPS_LAST (5 * SECOND)

struct survey {
    struct polled_process *process;
    const struct source_sink *sink;
    struct idmap found;
    bool has_news;
};

static void meet_mapping(void *context, const struct code_mapping *mapping)
{
    struct survey *survey = context;
    uint64_t key =
        hash_mix(hash_mix(hash_mix(mapping->start, mapping->inode), mapping->end), mapping->offset);
    idmap_put(&survey->found, key, 1);
    if (idmap_get(&survey->process->mappings, key))
        return;
    survey->has_news = true;
    survey->sink->change(
        survey->sink->context,
        &(struct change){CHANGE_MAP, clock_now(), survey->process->pid, 0, *mapping});
}

static void report_exec(struct polled_process *process, const char *name,
                        const struct source_sink *sink)
{
    idmap_clear(&process->mappings);
    process->program = 0;
    sink->change(sink->context,
                 &(struct change){CHANGE_EXEC, clock_now(), process->pid, 0, {.path = name}});
}

/* Some sandboxes show nothing else of an exec. */
static void check_program(struct polled_process *process, const struct source_sink *sink)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/exe", process->python.pid);
    struct stat file;
    struct task_status status;
    if (process->image || stat(path, &file) < 0)
        return;
    if (process->program && process->program != file.st_ino && procfs_status(process->pid, &status))
        report_exec(process, status.name, sink);
    process->program = file.st_ino;
}

static void read_maps(struct polled_process *process, const struct source_sink *sink)
{
    struct survey survey = {.process = process, .sink = sink};
    procfs_each_mapping(process->python.pid, meet_mapping, &survey);
    idmap_deinit(&process->mappings);
    process->mappings = survey.found;
    process->maps_read_at = clock_now();
    /* A wait that has just begun may have been read without this code. */
    array_each (thread, &process->threads)
        thread->needs_look |= survey.has_news && thread->keeper.slot->runs &&
                              thread->moved_at + 2 * SIZE_LASTS > process->maps_read_at;
}

void code_watch_look(struct polled_process *process, const struct task_state *state,
                     const struct source_sink *sink)
{
    process->has_run = true;
    process->image = process->image ? process->image : state->image;
    if (!state->image || state->image == process->image)
        return;
    process->image = state->image;
    report_exec(process, state->name, sink);
    code_watch_check(process, true, sink);
}

void code_watch_check(struct polled_process *process, bool is_urgent,
                      const struct source_sink *sink)
{
    uint64_t now = clock_now();
    if (!process->threads.count ||
        (!is_urgent && (!process->has_run || now < process->size_read_at + SIZE_LASTS)))
        return;
    uint64_t size = task_read_code_size(&process->threads.items[0].files);
    bool has_changed = size != process->code_size;
    process->code_size = size;
    process->size_read_at = now;
    process->has_run = false;
    check_program(process, sink);
    if (is_urgent || has_changed || !process->mappings.count ||
        now > process->maps_read_at + (size ? MAPS_LAST : SECOND))
        read_maps(process, sink);
}
