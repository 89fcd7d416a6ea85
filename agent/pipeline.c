#include "agent/pipeline.h"

#include "agent/ring/encoder.h"
#include "agent/stack_builder.h"
#include "common/clock.h"

#include <errno.h>

#define TEACH_INTERVAL SECOND
#define FINAL_DRAINS_MAX 8

struct pipeline {
    struct source source;
    struct ring_header *ring;
    struct encoder *encoder;
    python_warning *warn;
    void *warn_context;

    struct module_set modules;
    ARRAY(struct process *) processes;
    uint64_t round;
    bool code_is_changing;
    struct pipeline_totals totals;
    uint64_t orphans; /* samples of a process that we had let go of */
    struct stack_builder builder;
};

struct pipeline *pipeline_create(const struct source *source, struct ring_header *ring,
                                 python_warning *warn, void *context)
{
    struct pipeline *pipeline = alloc_zeroed(sizeof(*pipeline));
    pipeline->source = *source;
    pipeline->ring = ring;
    pipeline->encoder =
        encoder_create(ring, (struct namer){source->type->find_kernel_symbol, source->self});
    pipeline->warn = warn;
    pipeline->warn_context = context;
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    array_each (process, &pipeline->processes)
        process_destroy(*process);
    array_deinit(&pipeline->processes);
    module_set_deinit(&pipeline->modules);
    encoder_destroy(pipeline->encoder);
    free(pipeline);
}

static struct process **find_process(const struct pipeline *pipeline, uint32_t pid)
{
    array_each (process, &pipeline->processes)
        if ((*process)->described.pid == pid)
            return process;
    return NULL;
}

static bool watch(const struct pipeline *pipeline, const struct process *process)
{
    return pipeline->source.type->watch(pipeline->source.self, (pid_t)process->described.pid,
                                        &process->interpreter.memory.target);
}

struct lesson {
    const struct source *source;
    uint32_t pid;
};

static void teach_thread(void *context, uint64_t thread_pointer, uint64_t state)
{
    const struct lesson *lesson = context;
    lesson->source->type->teach_thread_state(
        lesson->source->self, &(struct capture_thread){lesson->pid, thread_pointer}, state);
}

/* The source searches only so many of Python's thread states by itself. */
static void teach_threads(const struct pipeline *pipeline, struct process *process, uint64_t now)
{
    process->threads_taught_at = now;
    if (process->interpreter.memory.target.python_runtime)
        python_each_thread(&process->interpreter.memory, teach_thread,
                           &(struct lesson){&pipeline->source, process->described.pid});
}

const struct process *pipeline_attach(struct pipeline *pipeline, pid_t pid, struct error *error)
{
    struct process *process = process_create(pid, &pipeline->modules);
    array_push(&pipeline->processes, process);
    process_survey(process);
    process_settle_python(process);
    teach_threads(pipeline, process, 0);
    if (watch(pipeline, process))
        return process;
    error_format(error, "cannot profile process %d: %s; at most %d fit", pid, strerror(errno),
                 CAPTURE_TARGETS);
    return NULL;
}

static void on_change(void *context, const struct change *change)
{
    struct pipeline *pipeline = context;
    array_each (each, &pipeline->processes) {
        struct process *process = *each;
        if (change->kind == CHANGE_UNKNOWN) {
            process_survey(process);
        } else if (change->pid != (pid_t)process->described.pid) {
            continue;
        } else if (change->kind == CHANGE_MAP) {
            process_map(process, &change->mapping);
        } else {
            process_exec(process, change->mapping.path);
            watch(pipeline, process);
        }
        pipeline->code_is_changing = true;
    }
}

static void on_sample(void *context, const struct capture_sample *sample)
{
    struct pipeline *pipeline = context;
    struct process **found = find_process(pipeline, sample->pid);
    if (!found) {
        pipeline->orphans++;
        return;
    }
    struct process *process = *found;
    if ((sample->flags & CAPTURE_PYTHON_UNFOUND) &&
        sample->time > process->threads_taught_at + TEACH_INTERVAL)
        teach_threads(pipeline, process, sample->time);

    struct stack_sample stack = {
        .thread = process_thread(process, sample->tid, sample->thread_name),
        .time = sample->time,
        .weight = pipeline->ring->period,
    };
    process->space.round = pipeline->round;
    stack_build(&pipeline->builder, &process->space, &process->interpreter, sample, &stack);
    pipeline->totals.complete += encoder_write(pipeline->encoder, &stack);
    pipeline->totals.samples++;
}

struct drain_result pipeline_drain(struct pipeline *pipeline)
{
    const struct source *source = &pipeline->source;
    pipeline->round++;
    pipeline->code_is_changing = false;
    bool done =
        source->type->drain(source->self, &(struct source_sink){pipeline, on_change, on_sample});
    array_each (process, &pipeline->processes) {
        if (!process_settle_python(*process))
            continue;
        watch(pipeline, *process);
        if (!(*process)->interpreter.runtime.is_supported)
            pipeline->warn(pipeline->warn_context, *process);
    }
    pipeline->totals.dropped = source->type->dropped(source->self) + pipeline->orphans;
    pipeline->totals.bytes = ring_load(&pipeline->ring->head);
    ring_store(&pipeline->ring->dropped, pipeline->totals.dropped);
    return (struct drain_result){!done, pipeline->code_is_changing};
}

void pipeline_detach(struct pipeline *pipeline, pid_t pid)
{
    pipeline->source.type->unwatch(pipeline->source.self, pid);
    for (int i = 0; i < FINAL_DRAINS_MAX && pipeline_drain(pipeline).is_behind; i++)
        continue;
    pipeline->source.type->unwatch(pipeline->source.self, pid); /* a late change watches again */
    struct process **found = find_process(pipeline, pid);
    if (found) {
        process_destroy(*found);
        *found = pipeline->processes.items[--pipeline->processes.count];
    }
}

struct pipeline_totals pipeline_totals(const struct pipeline *pipeline)
{
    return pipeline->totals;
}
