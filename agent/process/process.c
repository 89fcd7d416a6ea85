#include "agent/process/process.h"

#include <stdio.h>

#define THREADS_KEPT_MAX 4096 /* then we start again, and define each anew when it next runs */

struct process *process_create(pid_t pid, struct module_set *modules)
{
    struct process *process = alloc_zeroed(sizeof(*process));
    process->described.pid = pid;
    process->modules = modules;
    process->space.pid = pid;
    return process;
}

static void forget_threads(struct process *process)
{
    array_each (thread, &process->threads)
        array_deinit(&thread->trail);
    array_deinit(&process->threads);
    idmap_deinit(&process->thread_ids);
}

void process_destroy(struct process *process)
{
    forget_threads(process);
    interpreter_reset(&process->interpreter);
    address_space_clear(&process->space);
    free(process->described.command);
    free(process);
}

static void describe(struct process *process, const char *name)
{
    struct stack_process *described = &process->described;
    char *command = procfs_command(process->space.pid);
    snprintf(described->name, sizeof(described->name), "%s", name);
    free(described->command);
    described->command = command ? command : alloc_string(name);
    described->ref = (struct ring_ref){0};
}

void process_map(struct process *process, const struct code_mapping *mapping)
{
    interpreter_consider(&process->interpreter,
                         address_space_map(&process->space, process->modules, mapping));
}

static void visit_mapping(void *process, const struct code_mapping *mapping)
{
    process_map(process, mapping);
}

void process_survey(struct process *process)
{
    struct task_status status;
    if (!procfs_status((pid_t)process->described.pid, &status))
        return;
    if (status.is_zombie)
        process->space.pid = procfs_live_thread((pid_t)process->described.pid);
    describe(process, status.name);
    procfs_each_mapping(process->space.pid, visit_mapping, process);
}

void process_exec(struct process *process, const char *name)
{
    address_space_clear(&process->space);
    interpreter_reset(&process->interpreter);
    process->space.pid = (pid_t)process->described.pid;
    process->described.python_version = 0;
    describe(process, name);
}

bool process_settle_python(struct process *process)
{
    if (!interpreter_settle(&process->interpreter, process->space.pid))
        return false;
    process->described.python_version = process->interpreter.runtime.version;
    process->described.ref = (struct ring_ref){0};
    return true;
}

struct stack_thread *process_thread(struct process *process, uint32_t tid, const char *name)
{
    uint32_t id = idmap_get(&process->thread_ids, tid);
    if (!id) {
        if (process->threads.count == THREADS_KEPT_MAX)
            forget_threads(process);
        array_push(&process->threads,
                   (struct stack_thread){.process = &process->described, .tid = tid});
        id = process->threads.count;
        idmap_put(&process->thread_ids, tid, id);
    }
    struct stack_thread *thread = &process->threads.items[id - 1];
    if (memcmp(thread->name, name, sizeof(thread->name)) != 0) {
        memcpy(thread->name, name, sizeof(thread->name));
        thread->ref = (struct ring_ref){0};
    }
    return thread;
}
