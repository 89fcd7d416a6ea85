/* One profiled process: its code, its interpreter and its threads, kept up to date. */
#pragma once

#include "agent/process/address_space.h"
#include "agent/python/interpreter.h"

struct process {
    struct stack_process described;
    struct module_set *modules; /* borrowed */
    struct address_space space;
    struct interpreter interpreter;
    struct idmap thread_ids;
    ARRAY(struct stack_thread) threads;
    uint64_t threads_taught_at;
};

struct process *process_create(pid_t pid, struct module_set *modules);
void process_destroy(struct process *process);

/* Reads its name and its mappings as they are now. */
void process_survey(struct process *process);
void process_map(struct process *process, const struct code_mapping *mapping);
void process_exec(struct process *process, const char *name);

/* Returns whether what the source must know of its interpreter has changed. */
bool process_settle_python(struct process *process);

/* Lasts until the next call. */
struct stack_thread *process_thread(struct process *process, uint32_t tid, const char *name);
