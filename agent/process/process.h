/* One profiled process: its code, its interpreter and its threads. The job surveys it once from
 * /proc, and then passes on each mapping, fork, exec and exit that the source reports. `described`
 * is what the ring says of it: whoever changes that clears its `ref`, so that the encoder defines
 * it anew. What cannot be read is no error, but becomes the process's `problem` for the user to
 * see. */
#pragma once

#include "agent/process/page_notes.h"
#include "agent/process/process_group.h"
#include "agent/process/stack_builder.h"
#include "agent/python/collections.h"

struct known_thread {
    struct stack_thread described;
    uint64_t ended_at; /* zero while it runs */
    bool was_missing;  /* at the last look */
};

/* What has been learned of a process's part in the job since it began to run its program. */
struct role_notes {
    unsigned marks; /* enum code_mark, of its stacks; of launching and training, only the later */
    bool had_parent, starts_ranks, shares_number;
};

/* What surroundings_watch.c has counted of a process at its last reading. */
struct process_cpu_notes {
    uint64_t clock, sampled; /* its CPU time then, and the weight of its samples since */
    uint64_t collections[PYTHON_GENERATIONS], collections_read_at;
    uint32_t python_epoch;
};

/* What process_ends.c knows of how a process has ended. */
struct process_end_notes {
    int pidfd;  /* negative for none */
    int status; /* as from wait(2) */
    uint64_t time;
    bool has_tried_pidfd, is_known, is_reported, is_oom_victim, is_held, is_written;
};

/* The thread that was last seen training; until one is, the main thread. */
struct loop_notes {
    uint32_t tid; /* zero before its first Python frames */
    uint64_t thread_pointer;
    uint64_t trained_at, updated_at; /* when last seen in backward or an optimizer; in the latter */
    uint64_t layout_searched;        /* for a framework's library, by agent/steps/ */
};

struct process {
    struct stack_process described;
    struct rank rank;
    struct process_group group;
    struct role_notes role_notes;
    struct process_cpu_notes cpu_notes;
    struct process_end_notes end;
    struct page_notes page_notes;
    struct loop_notes loop_notes;
    struct module_set *modules; /* borrowed */
    struct address_space space;
    struct interpreter interpreter;
    struct idmap thread_ids;
    ARRAY(struct known_thread) threads;
    uint32_t thread_serial;   /* for new ones; it rises whenever an ended one is forgotten */
    uid_t user;               /* when we last looked */
    bool problem_is_of_names; /* which a problem that tells its cause may replace */

    /* How many of each were present at the last process_prune. */
    size_t threads_kept, mappings_kept;

    /* The job's notes. */
    uint64_t known_since;
    uint64_t ended_in_round; /* zero while it runs */
    bool needs_label, needs_role, may_have_ended, number_is_reused, problem_was_told;
    bool is_forked;                          /* and has not run another program since */
    bool has_new_code, has_unfollowed_child; /* until the probes have looked */
    bool is_replaced;                        /* by an exec */
    unsigned holders;                        /* it is kept, ended or not, while anything holds it */
};

struct process *process_create(pid_t pid, struct module_set *modules);
void process_destroy(struct process *process);

/* Reads its mappings as they are now, in place of what was known. */
void process_survey(struct process *process);
void process_inherit(struct process *child, const struct process *parent);
/* The file is looked for through `tid`: a thread of its own or, once it is gone, of another's.
 * Returns false if the mapping has a file, and that was not read. */
bool process_map(struct process *process, const struct code_mapping *mapping, pid_t tid);
/* Opens the file of one of its mappings for reading, or returns -1. */
int process_open_mapped(const struct process *process, const struct mapping *mapping);
/* For the one that takes its place at an exec. */
void process_succeed(struct process *successor, struct process *former);
void process_exec(struct process *process, const char *name, uint64_t time);
/* Its memory is read through one of its threads, which may exit before the others. */
void process_note_exit(struct process *process, pid_t tid, uint64_t time);
/* A thread of that id was alive then. If the one that we know had ended before, this is another. */
void process_note_life(struct process *process, uint32_t tid, uint64_t time);
/* Call it every few seconds, between samples. It drops threads and mappings that have been missing
 * twice in a row, since a thread's last records come after the news of its end. It costs nothing
 * unless a table has grown. */
void process_prune(struct process *process);
/* Frees all that can be learned again. Call it only between samples. */
void process_shed(struct process *process);
void process_set_role(struct process *process, enum ring_role role, struct rank rank);
/* NULL for none. */
void process_set_problem(struct process *process, const char *problem);

/* Returns whether what the source must know of its interpreter has changed. */
bool process_settle_python(struct process *process);

/* Changes when frames that were built earlier may have come to point at nothing. */
static inline uint32_t process_generation(const struct process *process)
{
    return process->space.removals + process->interpreter.codes.clearings;
}

/* NULL for one that nothing has been written of. */
struct stack_thread *process_known_thread(struct process *process, uint32_t tid);
/* Lasts until the next call. `name` has 16 bytes; if not current, it only names a new thread. */
struct stack_thread *process_thread(struct process *process, uint32_t tid, const char *name,
                                    bool name_is_current);

/* Sets the thread, flags and frames of `stack`, and notes what they tell of thread and process. */
void process_build_stack(struct process *process, struct stack_builder *builder,
                         const struct capture_sample *sample, struct stack_sample *stack);
