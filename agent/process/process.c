#include "agent/process/process.h"

#include "common/command_name.h"
#include "common/text.h"

#include <unistd.h>

#define THREADS_KEPT_MAX (2 * CAPTURE_SLOTS) /* then we start again, and define each anew */
#define THREADS_SPARE 32
#define MAPPINGS_MAX 32768
#define LOOP_THREAD_LASTS (30 * SECOND)
#define PYTHON_NAME_LASTS (10 * SECOND)

static void read_through(struct process *process, pid_t thread)
{
    process->space.pid = process->interpreter.memory.pid = thread;
}

struct process *process_create(pid_t pid, struct module_set *modules)
{
    struct process *process = alloc_zeroed(sizeof(*process));
    process->described = (struct stack_process){.pid = pid, .rank = -1, .local_rank = -1};
    process->rank = RANK_NONE;
    process->end.pidfd = -1;
    process->modules = modules;
    process->interpreter.codes.files = source_files_create(pid, 0);
    read_through(process, pid);
    return process;
}

static void forget_threads(struct process *process)
{
    array_each (thread, &process->threads)
        free(thread->described.python_name);
    process->threads_kept = 0;
    array_deinit(&process->threads);
    idmap_deinit(&process->thread_ids);
}

static void set_source_files(struct process *process, struct source_files *files)
{
    source_files_release(process->interpreter.codes.files);
    process->interpreter.codes.files = files;
}

void process_destroy(struct process *process)
{
    forget_threads(process);
    interpreter_reset(&process->interpreter);
    set_source_files(process, NULL);
    address_space_clear(&process->space);
    close_indirect(&process->end.pidfd);
    free(process->described.command);
    free(process->described.problem);
    free(process);
}

void process_set_role(struct process *process, enum ring_role role, struct rank rank)
{
    process->described.role = role;
    process->described.rank = rank.global;
    process->described.local_rank = rank.local;
    process->described.rank_count = rank.count;
    process->described.ref = (struct ring_ref){0};
}

void process_set_problem(struct process *process, const char *problem)
{
    free(process->described.problem);
    process->described.problem = problem ? alloc_string(problem) : NULL;
    process->problem_is_of_names = false;
    process->described.ref = (struct ring_ref){0};
}

static void set_name(struct process *process, const char *name)
{
    snprintf(process->described.name, sizeof(process->described.name), "%s", name);
    process->described.ref = (struct ring_ref){0};
}

static void tell_of_lack(struct process *process, const char *what, const char *cause)
{
    if (process->described.problem)
        return;
    AUTO_BUFFER struct buffer problem = {0};
    buffer_printf(&problem, "process %u has no names for ", process->described.pid);
    text_add_clean(&problem, span_of_string(what));
    buffer_printf(&problem, ": %s", cause);
    process_set_problem(process, buffer_text(&problem));
    process->problem_is_of_names = true;
}

static bool map(struct process *process, struct mapper *mapper, const struct code_mapping *mapping)
{
    if (process->space.mappings.count >= MAPPINGS_MAX &&
        !address_space_unmap(&process->space, mapping)) {
        tell_of_lack(process, "some of its code", "it has more than 32,768 mappings of code");
        return true;
    }
    process->has_new_code = true;
    const struct mapping *added =
        address_space_map(&process->space, process->modules, mapper, mapping);
    interpreter_consider(&process->interpreter, added);
    if (added->module->lack)
        tell_of_lack(process, added->module->described.path, added->module->lack);
    return !mapping->inode || added->module->elf;
}

bool process_map(struct process *process, const struct code_mapping *mapping, pid_t tid)
{
    AUTO_MAPPER struct mapper mapper = {.tid = tid};
    return map(process, &mapper, mapping);
}

void process_survey(struct process *process)
{
    struct task_status status;
    if (!procfs_status((pid_t)process->described.pid, &status) || status.is_zombie)
        return;
    set_name(process, status.name);
    process->described.parent = status.parent;
    process->user = status.user;
    read_through(process, procfs_live_thread((pid_t)process->described.pid));
    interpreter_doubt(&process->interpreter);
    AUTO_MAPPER struct mapper mapper = {.tid = process->space.pid};
    AUTO_LINES struct line_reader maps = procfs_lines(mapper.tid, "maps");
    for (struct code_mapping mapping; procfs_next_mapping(&maps, &mapping);)
        map(process, &mapper, &mapping);
    if (!process->mappings_kept)
        process->mappings_kept = process->space.mappings.count;
}

void process_inherit(struct process *child, const struct process *parent)
{
    child->described.parent = parent->described.pid;
    child->mappings_kept = parent->mappings_kept;
    child->user = parent->user;
    child->is_forked = child->has_new_code = true;
    address_space_inherit(&child->space, &parent->space);
    interpreter_inherit(&child->interpreter, &parent->interpreter);
    set_source_files(child, source_files_share(parent->interpreter.codes.files));
}

void process_succeed(struct process *successor, struct process *former)
{
    former->is_replaced = true;
    successor->described.parent = former->described.parent;
    successor->user = former->user;
    successor->interpreter.memory.target.python_epoch =
        former->interpreter.memory.target.python_epoch;
    successor->may_have_ended = true;
}

void process_exec(struct process *process, const char *name, uint64_t time)
{
    address_space_clear(&process->space);
    interpreter_reset(&process->interpreter);
    set_source_files(process, source_files_create((pid_t)process->described.pid, time));
    forget_threads(process);
    read_through(process, (pid_t)process->described.pid);
    process->is_forked = false;
    process->role_notes = (struct role_notes){0};
    process->group = (struct process_group){0};
    process->mappings_kept = 0;
    process->described.python_version = 0;
    process->described.role =
        process->described.role == RING_ROLE_WORKER ? RING_ROLE_HELPER : process->described.role;
    free(process->described.command);
    process->described.command = command_name_of_line(name);
    process_set_problem(process, NULL);
    set_name(process, name);
}

static struct known_thread *find_thread(struct process *process, uint32_t tid)
{
    uint32_t id = idmap_get(&process->thread_ids, tid);
    return id ? &process->threads.items[id - 1] : NULL;
}

/* The first thread's id is the process's, and passes to another only by an exec. */
static struct known_thread new_thread(struct process *process, uint32_t tid)
{
    uint32_t serial = tid == process->described.pid ? 0 : process->thread_serial;
    return (struct known_thread){
        .described = {.process = &process->described, .tid = tid, .serial = serial}};
}

void process_note_life(struct process *process, uint32_t tid, uint64_t time)
{
    struct known_thread *thread = find_thread(process, tid);
    if (!thread || !thread->ended_at || time <= thread->ended_at)
        return;
    free(thread->described.python_name);
    process->thread_serial++;
    *thread = new_thread(process, tid);
}

void process_note_exit(struct process *process, pid_t tid, uint64_t time)
{
    struct known_thread *thread = find_thread(process, tid);
    if (thread)
        thread->ended_at = time;
    if (tid == process->space.pid)
        read_through(process, procfs_live_thread((pid_t)process->described.pid));
}

bool process_settle_python(struct process *process)
{
    const struct python_runtime *runtime = &process->interpreter.runtime;
    if (!interpreter_settle(&process->interpreter))
        return false;
    process->described.python_version = runtime->version;
    process->described.ref = (struct ring_ref){0};
    if (runtime->is_present && !runtime->is_supported) {
        AUTO_FREE char *python = interpreter_describe(&process->interpreter);
        AUTO_FREE char *problem =
            alloc_printf("process %u runs %s", process->described.pid, python);
        process_set_problem(process, problem);
    }
    return true;
}

struct stack_thread *process_known_thread(struct process *process, uint32_t tid)
{
    struct known_thread *thread = find_thread(process, tid);
    return thread ? &thread->described : NULL;
}

struct stack_thread *process_thread(struct process *process, uint32_t tid, const char *name,
                                    bool name_is_current)
{
    if (process->threads.count == THREADS_KEPT_MAX && !find_thread(process, tid))
        forget_threads(process);
    uint32_t index = idmap_index(&process->thread_ids, tid);
    if (index == process->threads.count)
        array_push(&process->threads, new_thread(process, tid));
    struct stack_thread *thread = &process->threads.items[index].described;
    if ((name_is_current || !thread->name[0]) &&
        strncmp(thread->name, name, sizeof(thread->name)) != 0) {
        memcpy(thread->name, name, sizeof(thread->name));
        thread->ref = (struct ring_ref){0};
    }
    return thread;
}

static void read_python_name(const struct process *process, struct stack_thread *thread,
                             const struct capture_sample *sample)
{
    thread->python_name_due = sample->record.time + PYTHON_NAME_LASTS;
    char *name = python_thread_name(&process->interpreter.memory, sample->outermost_frame);
    /* Once a thread has ended, its first frame's place may be another's. */
    AUTO_FREE char *task = alloc_printf("/proc/%u/task/%u", process->described.pid, thread->tid);
    if (!name || access(task, F_OK) < 0) {
        free(name);
        return;
    }
    free(thread->python_name);
    thread->python_name = name;
    thread->ref = (struct ring_ref){0};
}

int process_open_mapped(const struct process *process, const struct mapping *mapping)
{
    struct code_mapping mapped = {mapping->start, mapping->end, 0, mapping->module->file.st_ino,
                                  mapping->module->described.path};
    struct stat file;
    AUTO_MAPPER struct mapper mapper = {.tid = process->space.pid};
    AUTO_CLOSE int handle = mapped_file_find(&mapper, &mapped, &file);
    return mapped_file_open(&mapper, handle);
}

/* Autograd's threads run backward too, under checkpointing. So a thread that was seen training
 * keeps its place for a while, except against a first sight of the optimizer or the main thread. */
static void note_loop(struct process *process, unsigned marks, const struct capture_sample *sample)
{
    struct loop_notes *notes = &process->loop_notes;
    bool trains = marks & (CODE_TRAINS | CODE_UPDATES), updates = marks & CODE_UPDATES;
    bool is_main = sample->tid == process->described.pid;
    bool takes_place = !notes->trained_at || sample->tid == notes->tid ||
                       sample->record.time > notes->trained_at + LOOP_THREAD_LASTS ||
                       (!notes->updated_at && (updates || is_main));
    if (trains ? !takes_place : notes->trained_at || !is_main || !sample->python_count)
        return;
    notes->trained_at = trains ? sample->record.time : 0;
    notes->updated_at = updates ? sample->record.time : notes->updated_at;
    notes->tid = sample->tid;
    notes->thread_pointer = sample->thread_pointer;
}

static void note_role(struct process *process, unsigned marks, bool is_main_thread)
{
    struct role_notes *notes = &process->role_notes;
    unsigned before = notes->marks;
    notes->marks |= marks & (CODE_LOADS_DATA | CODE_RUNS_RANK);
    unsigned of_rank = CODE_TRAINS | CODE_COMMUNICATES;
    /* A rank of torchrun's stays one while it waits for a child that it has spawned. */
    bool stays_rank = process->rank.has_run_id && (notes->marks & of_rank);
    if (marks & of_rank)
        notes->marks = (notes->marks & ~CODE_LAUNCHES) | (marks & of_rank);
    else if ((marks & CODE_LAUNCHES) && is_main_thread && !stays_rank)
        notes->marks = (notes->marks & ~of_rank) | CODE_LAUNCHES;
    if (notes->marks == before)
        return;
    process->needs_role = true;
    /* At once, since a worker may be gone by the round's end, and a launcher never wake again. */
    if (notes->marks & CODE_LOADS_DATA) {
        process->described.role = RING_ROLE_WORKER;
        process->described.ref = (struct ring_ref){0};
    } else if (notes->marks == CODE_LAUNCHES) {
        process_set_role(process, RING_ROLE_LAUNCHER, RANK_NONE);
    }
}

void process_build_stack(struct process *process, struct stack_builder *builder,
                         const struct capture_sample *sample, struct stack_sample *stack)
{
    stack_build(builder, &process->space, &process->interpreter, sample, stack);
    if (!(sample->flags & CAPTURE_NO_USER_STACK))
        process_note_life(process, sample->tid, sample->record.time);
    stack->thread = process_thread(process, sample->tid, sample->thread_name, true);
    stack->flags = (sample->flags & CAPTURE_HOLDS_GIL ? RING_HOLDS_GIL : 0) |
                   (sample->flags & CAPTURE_HOLDS_OTHER_GIL ? RING_HOLDS_OTHER_GIL : 0) |
                   (sample->flags & CAPTURE_COLLECTS ? RING_COLLECTS_GARBAGE : 0);

    /* A process forked from a thread keeps that thread's frames, but is no longer that thread. */
    if ((builder->outermost_marks & CODE_STARTS_THREAD) && sample->tid != process->described.pid &&
        sample->record.time >= stack->thread->python_name_due)
        read_python_name(process, stack->thread, sample);
    if (process->space.perf_map.is_refused)
        tell_of_lack(
            process, "its JIT code",
            "its perf map is another user's, or the modes on its path keep the process or the "
            "agent out; if an ACL lets the process in, run the agent as root");
    if (builder->marks & CODE_JOINS_GROUP)
        process->group.joining_thread = sample->thread_pointer;
    note_loop(process, builder->marks, sample);
    note_role(process, builder->marks, sample->tid == process->described.pid);
}

static void prune_threads(struct process *process)
{
    AUTO_IDMAP struct idmap present = {0};
    AUTO_FOLDER DIR *threads = procfs_threads((pid_t)process->described.pid);
    for (pid_t tid; (tid = procfs_next_number(threads));)
        idmap_put(&present, tid, 1);
    size_t count = process->threads_kept = 0;
    idmap_deinit(&process->thread_ids);
    array_each (thread, &process->threads) {
        bool is_missing = !idmap_get(&present, thread->described.tid);
        if (is_missing && thread->was_missing) {
            free(thread->described.python_name);
            continue;
        }
        thread->was_missing = is_missing;
        process->threads_kept += !is_missing;
        process->threads.items[count++] = *thread;
        idmap_put(&process->thread_ids, thread->described.tid, count);
    }
    process->thread_serial += count < process->threads.count;
    process->threads.count = count;
}

void process_prune(struct process *process)
{
    if (process->threads.count > process->threads_kept + process->threads_kept / 8 + THREADS_SPARE)
        prune_threads(process);
    if (process->space.mappings.count > process->mappings_kept) /* each may pin a deleted file */
        process->mappings_kept = address_space_prune(&process->space);
}

void process_shed(struct process *process)
{
    array_each (mapping, &process->space.mappings)
        module_shed(mapping->module);
    perf_map_deinit(&process->space.perf_map);
    python_codes_clear(&process->interpreter.codes);
}
