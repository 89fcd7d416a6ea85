#include "agent/probe/subjects.h"

#include "agent/probe/calibration.h"
#include "agent/probe/landings.h"
#include "agent/process/mapped_file.h"
#include "common/clock.h"

#include <errno.h>
#include <unistd.h>

/* A forked child has its parent's driver, but mostly may not use it, and each attaching holds up
 * all who map that file. So we wait to see whether it is a DataLoader's worker, or soon gone. */
#define FORKED_WAIT (300 * MILLISECOND)
#define DRAINS_KEPT 2
#define CLEANING_INTERVAL (250 * MILLISECOND)

struct probe_sites {
    ARRAY(struct probe_site) all;
};

static void drop_returns(struct subject_file *file, struct links *closing)
{
    array_each (site, &file->returns)
        links_move(closing, &site->steady);
    array_deinit(&file->returns);
}

static void file_deinit(struct subject_file *file, struct links *closing)
{
    links_move(closing, &file->steady);
    array_deinit(&file->sites);
    array_deinit(&file->landings);
    drop_returns(file, closing);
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
    probe_programs_deinit(&subjects->programs);
    array_deinit(&subjects->all);
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        free(subjects->functions[i].symbol);
    array_each (probe, &subjects->user_probes)
        user_probe_deinit(probe);
    array_deinit(&subjects->user_probes);
}

static int load_programs(struct subjects *subjects, struct error *error)
{
    struct probe_programs *programs = &subjects->programs;
    const struct source *source = subjects->job->source;
    if (!source->type->maps)
        return error_set(error, "that takes the bpf source");
    struct source_maps maps = source->type->maps(source->self);
    if (probe_programs_load(programs, &maps, error) < 0)
        return -1;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        subjects->functions[i].plan.group = subjects->functions[i].priority != PRIORITY_ORDINARY;
        programs->control->plans[i] = subjects->functions[i].plan;
    }
    programs->control->is_governed = !subjects->counts_everything;
    subjects->holder.programs = programs;
    return 0;
}

bool subjects_load(struct subjects *subjects)
{
    struct error *failure = &subjects->failure;
    if (subjects->holder.status || failure->text[0])
        return !failure->text[0];
    if (!subjects->programs.skeleton && load_programs(subjects, failure) < 0)
        return false;
    subjects->programs.control->attached_at = clock_now();
    return link_holder_start(&subjects->holder, failure) == 0 &&
           calibration_start(&subjects->holder, &subjects->calibration, failure) == 0;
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

/* Those of the functions that are `chosen`; NULL chooses all. */
static struct probe_sites sites_of(const struct subject_file *file, enum site_kind kind,
                                   const bool *chosen)
{
    struct probe_sites sites = {0};
    array_each (site, &file->sites)
        if (kind == SITE_ENTRY && (!chosen || chosen[site->cookie.function]))
            array_push(&sites.all, *site);
    array_each (site, &file->landings)
        if (kind == SITE_LANDING && (!chosen || chosen[site->cookie.function]))
            array_push(&sites.all, *site);
    array_each (site, &file->returns)
        if (kind == SITE_RETURN && !site->is_given_up && (!chosen || chosen[site->function]))
            array_push(&sites.all, (struct probe_site){site->offset, {.function = site->function}});
    return sites;
}

void subject_attach(struct subjects *subjects, struct subject *subject, struct subject_file *file,
                    enum site_kind kind, const bool *chosen, uint16_t window, struct links *links)
{
    struct probe_sites sites = sites_of(file, kind, chosen);
    array_each (site, &sites.all) {
        site->cookie.process = subject - subjects->all.items;
        site->cookie.is_windowed = window != 0;
        site->cookie.landing = window ? site->cookie.landing : 0;
        site->cookie.generation = window ? window : subject->generation;
    }
    if (!links_open(links, &subjects->holder, kind, (pid_t)subject->process->described.pid,
                    file->fd, sites.all.items, sites.all.count) &&
        errno != ESRCH && errno != EPIPE)
        report(subject->process, strerror(errno));
    array_deinit(&sites.all);
}

void subject_choose_steady(const struct subjects *subjects, const struct subject *subject,
                           bool *chosen)
{
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        chosen[i] = !subject_control(subjects, subject)->is_windowed ||
                    !subjects->programs.control->is_windowed[i];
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
    if (!subjects_load(subjects)) {
        report(process, subjects->failure.text);
        return NULL;
    }
    struct subject *subject = subject_of(subjects, process);
    if (subject)
        return subject;
    subject = subject_of(subjects, NULL);
    size_t index = subject ? (size_t)(subject - subjects->all.items)
                           : subjects->all.count + !subjects->all.count;
    if (index == PROBE_PROCESSES) {
        report(process, "too many processes are probed");
        return NULL;
    }
    subject = array_reach(&subjects->all, index);
    struct task_status status = {0};
    procfs_status(process->space.pid, &status);
    *subject = (struct subject){.process = process, .has_shadow_stack = status.has_shadow_stack};
    process->holders++;
    subjects->programs.control->processes[index] =
        (struct probe_process){.pid = process->described.pid, .serial = process->described.serial};
    return subject;
}

static struct subject_file *find_file(const struct subject *subject, const struct module *module)
{
    for (size_t i = 0; subject && i < subject->files.count; i++)
        if (subject->files.items[i].module == module)
            return &subject->files.items[i];
    return NULL;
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

struct subject_file *subject_file_of(struct subject *subject, const struct mapping *mapping)
{
    if (!find_file(subject, mapping->module))
        array_push(&subject->files,
                   (struct subject_file){.module = module_retain(mapping->module),
                                         .fd = open_mapped(subject->process, mapping)});
    return find_file(subject, mapping->module);
}

static void consider(struct subjects *subjects, struct process *process,
                     const struct mapping *mapping)
{
    struct subject_file found = {.module = mapping->module};
    struct subject *subject = subject_of(subjects, process);
    struct subject_file *file = find_file(subject, found.module);
    if (found.module->elf && !(file && file->sites.count))
        find_sites(subjects, process, &found);
    if (found.sites.count && (subject = admit(subjects, process))) {
        file = subject_file_of(subject, mapping);
        array_each (site, &found.sites)
            array_push(&file->sites, *site);
        landings_add(file, subject->has_shadow_stack);
        bool chosen[PROBE_FUNCTIONS];
        subject_choose_steady(subjects, subject, chosen);
        subject_attach(subjects, subject, file, SITE_ENTRY, chosen, 0, &file->steady);
        if (subjects->has_started)
            subject->joined_late_at = subjects->last_late_join = clock_now();
    }
    array_deinit(&found.sites);
    if (subject && path_is_cuda_driver(found.module->described.path)) {
        subject_control(subjects, subject)->driver_start = mapping->start;
        subject_control(subjects, subject)->driver_end = mapping->end;
    }
}

/* Other code may have come to lie at a return site's address. Then all are learned anew. */
static void check_returns(struct subjects *subjects, struct subject *subject, struct links *closing)
{
    bool has_moved = false;
    array_each (file, &subject->files) {
        array_each (site, &file->returns) {
            const struct mapping *mapping =
                address_space_find(&subject->process->space, site->address);
            has_moved |= !mapping || mapping->module != file->module ||
                         elf_file_code_offset(file->module->elf, site->address - mapping->bias) !=
                             site->offset;
        }
    }
    if (!has_moved)
        return;
    subject_control(subjects, subject)->return_epoch++;
    array_each (file, &subject->files)
        drop_returns(file, closing);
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
    array_each (file, &subject->files) {
        for (enum site_kind kind = 0; kind < SITE_KINDS; kind++) {
            struct probe_sites sites = sites_of(file, kind, NULL);
            /* With these cookies the link counts nothing. */
            links_open(closing, &subjects->holder, kind, getpid(), file->fd, sites.all.items,
                       sites.all.count);
            array_deinit(&sites.all);
        }
    }
}

bool subjects_update(struct subjects *subjects)
{
    struct links closing = {0};
    array_each (each, &subjects->job->processes) {
        struct process *process = *each;
        if (!process->has_new_code || process->ended_in_round || must_wait(subjects, process))
            continue;
        process->has_new_code = false;
        array_each (mapping, &process->space.mappings)
            consider(subjects, process, mapping);
        if (subject_of(subjects, process))
            check_returns(subjects, subject_of(subjects, process), &closing);
    }
    bool has_any = false;
    array_each (subject, &subjects->all) {
        if (subject->process && subject->process->ended_in_round)
            drop_files(subject, &closing);
        else if (subject->process)
            clean_children(subjects, subject, &closing);
        has_any |= subject->process != NULL;
    }
    links_close(&closing, &subjects->holder);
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
    link_holder_stop(&subjects->holder);
    struct links gone = {0};
    links_move(&gone, &subjects->calibration);
    array_each (subject, &subjects->all) {
        drop_files(subject, &gone);
        if (!subject->process)
            continue;
        subject->process->has_new_code = true;
        volatile struct probe_process *control = subject_control(subjects, subject);
        control->generation = ++subject->generation;
        control->return_epoch++;
        control->window.start = 0;
    }
    array_deinit(&gone.open);
}
