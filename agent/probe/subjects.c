#include "agent/probe/subjects.h"

#include "agent/probe/calibration.h"
#include "agent/process/mapped_file.h"
#include "agent/source/kernel_version.h"
#include "common/clock.h"

#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A forked child has its parent's driver, but mostly may not use it, and each attaching holds up
 * all who map that file. So we wait to see whether it is a DataLoader's worker, or soon gone. */
#define FORKED_WAIT (300 * MILLISECOND)
#define DRAINS_KEPT 2
#define CLEANING_INTERVAL (250 * MILLISECOND)

static void file_deinit(struct subject_file *file, struct links *closing)
{
    links_move(closing, &file->steady);
    array_deinit(&file->sites);
    close_indirect(&file->fd);
    module_release(file->module);
}

static void drop_files(struct subject *subject, struct links *closing)
{
    array_each (file, &subject->files)
        file_deinit(file, closing);
    array_deinit(&subject->files);
    for (size_t group = 0; group < PROBE_GROUPS; group++)
        links_move(closing, &subject->windows[group]);
}

void subjects_deinit(struct subjects *subjects)
{
    subjects_detach(subjects);
    links_finish(&subjects->calibration, &subjects->programs);
    probe_programs_deinit(&subjects->programs);
    array_deinit(&subjects->all);
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        free(subjects->functions[i].symbol);
    array_each (probe, &subjects->user_probes)
        user_probe_deinit(probe);
    array_deinit(&subjects->user_probes);
}

bool subjects_load(struct subjects *subjects)
{
    struct probe_programs *programs = &subjects->programs;
    const struct source *source = subjects->job->source;
    if (programs->skeleton || subjects->failure.text[0])
        return !subjects->failure.text[0];
    if (!source->type->maps) {
        error_format(&subjects->failure, "that takes the bpf source");
        return false;
    }
    struct source_maps maps = source->type->maps(source->self);
    if (probe_programs_load(programs, &maps, &subjects->failure) < 0 ||
        probe_costs_measure(programs, &subjects->calibration, &subjects->functions[0].plan,
                            &subjects->failure) < 0)
        return false;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        subjects->functions[i].plan.group = subjects->functions[i].priority != PRIORITY_ORDINARY;
        programs->control->plans[i] = subjects->functions[i].plan;
    }
    programs->control->is_governed = !subjects->counts_everything;
    return true;
}

static void report(struct process *process, const char *cause)
{
    AUTO_FREE char *problem =
        alloc_printf("calls of process %u are not all counted: %s", process->described.pid, cause);
    if (!process->described.problem)
        process_set_problem(process, problem);
}

static void add_site(struct subject_file *file, uint64_t offset, size_t function)
{
    array_each (site, &file->sites)
        if (site->offset == offset)
            return; /* by another of its names */
    if (offset)
        array_push(&file->sites, (struct probe_site){offset, {.function = function}});
}

static void find_sites(struct subjects *subjects, struct process *process,
                       struct subject_file *file)
{
    const struct elf_file *elf = file->module->elf;
    bool is_driver =
        subjects->driver_functions && path_is_cuda_driver(file->module->described.path);
    subjects->has_seen_driver |= is_driver;
    for (size_t i = 0; is_driver && i < subjects->driver_functions; i++) {
        for (size_t k = 0; k < COUNT_OF(cuda_call_endings); k++) {
            AUTO_FREE char *symbol =
                alloc_printf("%s%s", subjects->functions[i].symbol, cuda_call_endings[k]);
            uint64_t address = symbols_export(elf, symbol);
            add_site(file, address ? elf_file_code_offset(elf, address) : 0, i);
        }
    }
    array_each (probe, &subjects->user_probes) {
        struct error error;
        if (!user_probe_matches(probe, file->module))
            continue;
        uint64_t offset = user_probe_find(probe, elf, &error);
        if (!offset && !probe->was_found && !probe->was_refused)
            report(process, error.text);
        probe->was_found |= offset != 0;
        probe->was_refused |= !offset;
        add_site(file, offset, subjects->driver_functions + (probe - subjects->user_probes.items));
    }
}

volatile struct probe_process *subject_control(const struct subjects *subjects,
                                               const struct subject *subject)
{
    return &subjects->programs.control->processes[subject - subjects->all.items];
}

void subject_attach(struct subjects *subjects, struct subject *subject, struct subject_file *file,
                    const bool *chosen, uint16_t window, struct links *links)
{
    size_t index = subject - subjects->all.items;
    ARRAY(struct probe_site) sites = {0};
    array_each (each, &file->sites) {
        struct probe_site site = *each;
        site.cookie.process = index;
        site.cookie.is_windowed = window != 0;
        site.cookie.generation = window ? window : subject->generation;
        site.cookie.has_return =
            subject->returns_are_safe && subjects->functions[site.cookie.function].has_return;
        if (chosen[site.cookie.function])
            array_push(&sites, site);
    }
    if (!links_open(links, &subjects->programs, (pid_t)subject->process->described.pid, file->fd,
                    sites.items, sites.count) &&
        errno != ESRCH)
        report(subject->process, strerror(errno));
    array_deinit(&sites);
}

void subject_choose_steady(const struct subjects *subjects, const struct subject *subject,
                           bool *chosen)
{
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        chosen[i] = !subject_control(subjects, subject)->is_windowed ||
                    !subjects->programs.control->is_windowed[i];
}

static bool returns_are_safe(struct process *process)
{
    struct utsname system;
    struct task_status status = {0};
    uname(&system);
    procfs_status(process->space.pid, &status);
    if (!status.has_shadow_stack && !kernel_kills_on_return_probes(system.release, system.version))
        return true;
    AUTO_FREE char *problem = alloc_printf(
        "calls of process %u are counted but not timed: %s", process->described.pid,
        status.has_shadow_stack ? "it has a shadow stack"
                                : "return probes are unsafe before Linux 6.12.14 and 6.13.3");
    process_set_problem(process, problem);
    return false;
}

static struct subject *subject_of(const struct subjects *subjects, const struct process *process)
{
    for (size_t i = 1; i < subjects->all.count; i++)
        if (subjects->all.items[i].process == process)
            return &subjects->all.items[i];
    return NULL;
}

static struct subject *admit(struct subjects *subjects, struct process *process)
{
    struct subject *subject = subject_of(subjects, process);
    if (subject)
        return subject;
    if (!subjects_load(subjects)) {
        report(process, subjects->failure.text);
        return NULL;
    }
    subject = subject_of(subjects, NULL);
    size_t index = subject ? (size_t)(subject - subjects->all.items)
                           : subjects->all.count + !subjects->all.count;
    if (index == PROBE_PROCESSES) {
        report(process, "too many processes are probed");
        return NULL;
    }
    subject = array_reach(&subjects->all, index);
    *subject = (struct subject){.process = process, .returns_are_safe = returns_are_safe(process)};
    process->holders++;
    subjects->programs.control->processes[index] =
        (struct probe_process){.pid = process->described.pid, .serial = process->described.serial};
    return subject;
}

static bool has_file(const struct subject *subject, const struct module *module)
{
    for (size_t i = 0; subject && i < subject->files.count; i++)
        if (subject->files.items[i].module == module)
            return true;
    return false;
}

static int open_mapped(const struct process *process, const struct mapping *mapping)
{
    struct code_mapping mapped = {mapping->start, mapping->end, 0, mapping->module->file.st_ino,
                                  mapping->module->described.path};
    struct stat file;
    AUTO_MAPPER struct mapper mapper = {.tid = process->space.pid};
    AUTO_CLOSE int handle = mapped_file_find(&mapper, &mapped, &file);
    return mapped_file_open(&mapper, handle);
}

static void consider(struct subjects *subjects, struct process *process,
                     const struct mapping *mapping)
{
    struct subject_file file = {.module = mapping->module};
    if (!file.module->elf || has_file(subject_of(subjects, process), file.module))
        return;
    find_sites(subjects, process, &file);
    struct subject *subject = file.sites.count ? admit(subjects, process) : NULL;
    if (!subject) {
        array_deinit(&file.sites);
        return;
    }
    file.fd = open_mapped(process, mapping);
    module_retain(file.module);
    bool chosen[PROBE_FUNCTIONS];
    subject_choose_steady(subjects, subject, chosen);
    subject_attach(subjects, subject, &file, chosen, 0, &file.steady);
    if (subjects->has_started)
        subject->joined_late_at = subjects->last_late_join = clock_now();
    array_push(&subject->files, file);
}

static bool must_wait(const struct subjects *subjects, const struct process *process)
{
    return process->is_forked && !subjects->counts_everything && !subjects->user_probes.count &&
           (process->described.role == RING_ROLE_WORKER ||
            clock_now() < process->known_since + FORKED_WAIT);
}

/* A child inherits the breakpoints. The closing of a link takes them out of all who have none. */
static void clean_children(struct subjects *subjects, struct subject *subject,
                           struct links *closing)
{
    if (!subject->process->has_unfollowed_child || !subjects->programs.has_multi_links ||
        clock_now() < subjects->cleaned_at + CLEANING_INTERVAL)
        return;
    subject->process->has_unfollowed_child = false;
    subjects->cleaned_at = clock_now();
    array_each (file, &subject->files) /* with these cookies the link counts nothing */
        links_open(closing, &subjects->programs, getpid(), file->fd, file->sites.items,
                   file->sites.count);
}

bool subjects_update(struct subjects *subjects)
{
    array_each (each, &subjects->job->processes) {
        struct process *process = *each;
        if (!process->has_new_code || process->ended_in_round || must_wait(subjects, process))
            continue;
        process->has_new_code = false;
        array_each (mapping, &process->space.mappings)
            consider(subjects, process, mapping);
    }
    struct links closing = {0};
    bool has_any = false;
    array_each (subject, &subjects->all) {
        if (subject->process && subject->process->ended_in_round)
            drop_files(subject, &closing);
        else if (subject->process)
            clean_children(subjects, subject, &closing);
        has_any |= subject->process != NULL;
    }
    links_close(&closing, &subjects->programs);
    subjects->has_started |= subjects->job->processes.count > 0;
    return has_any;
}

void subjects_forget_ended(struct subjects *subjects)
{
    array_each (subject, &subjects->all) {
        if (!subject->process || !subject->process->ended_in_round || subject->files.count ||
            subject->drains_since_end++ < DRAINS_KEPT)
            continue;
        subject->process->holders--;
        subject->process = NULL;
    }
}

struct subject *subjects_find(const struct subjects *subjects, uint32_t serial)
{
    array_each (subject, &subjects->all)
        if (subject->process && subject->process->described.serial == serial)
            return subject;
    return NULL;
}

void subjects_detach(struct subjects *subjects)
{
    struct links closing = {0};
    array_each (subject, &subjects->all) {
        drop_files(subject, &closing);
        if (subject->process)
            subject->process->has_new_code = true;
    }
    links_finish(&closing, &subjects->programs);
}
