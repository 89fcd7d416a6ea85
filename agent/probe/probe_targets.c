#include "agent/probe/probe_targets.h"

#include "agent/probe/calibration.h"

#include <errno.h>
#include <unistd.h>

/* A forked child has its parent's driver, but mostly may not use it, and each attaching holds up
 * all who map that file. So we wait to see whether it is a DataLoader's worker, or soon gone. */
#define FORKED_WAIT (300 * MILLISECOND)
#define WATCH_INTERVAL (100 * MILLISECOND) /* the holder's */
#define DRAINS_KEPT 2
#define CLEANING_INTERVAL (250 * MILLISECOND)

static void drop_files(struct probe_target *target, struct links *closing)
{
    array_each (file, &target->files)
        target_file_deinit(file, closing);
    array_deinit(&target->files);
    for (size_t group = 0; group < PROBE_GROUPS; group++)
        links_move(closing, &target->windows[group]);
}

void probe_targets_deinit(struct probe_targets *targets)
{
    probe_targets_detach(targets);
    probe_programs_deinit(&targets->programs);
    array_deinit(&targets->all);
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        free(targets->functions[i].symbol);
    array_each (probe, &targets->user_probes)
        user_probe_deinit(probe);
    array_deinit(&targets->user_probes);
}

static int load_programs(struct probe_targets *targets, struct error *error)
{
    struct probe_programs *programs = &targets->programs;
    const struct source *source = targets->job->source;
    if (!source->type->maps)
        return error_set(error, "that takes the bpf source");
    struct source_maps maps = source->type->maps(source->self);
    if (probe_programs_load(programs, &maps, error) < 0)
        return -1;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        targets->functions[i].plan.group = targets->functions[i].priority != PRIORITY_ORDINARY;
        programs->control->plans[i] = targets->functions[i].plan;
    }
    programs->control->is_limited = !targets->counts_everything;
    targets->holder.programs = programs;
    targets->holder.first_cost = &programs->control->processes[0].cost;
    targets->holder.cost_stride = sizeof(struct process_control);
    targets->holder.watch_interval = WATCH_INTERVAL;
    return 0;
}

bool probe_targets_load(struct probe_targets *targets)
{
    struct error *failure = &targets->failure;
    if (targets->holder.status || failure->text[0])
        return !failure->text[0];
    if (!targets->programs.skeleton && load_programs(targets, failure) < 0)
        return false;
    targets->programs.control->attached_at = clock_now();
    return link_holder_start(&targets->holder, failure) == 0 &&
           calibration_start(&targets->holder, &targets->calibration, failure) == 0;
}

static void report(struct process *process, const char *cause)
{
    AUTO_FREE char *problem =
        alloc_printf("calls of process %u are not all counted: %s", process->described.pid, cause);
    if (!process->described.problem)
        process_set_problem(process, problem);
}

static void find_entries(struct probe_targets *targets, struct process *process,
                         struct target_file *file)
{
    const struct elf_file *elf = file->module->elf;
    bool is_driver = targets->driver_functions && path_is_cuda_driver(file->module->described.path);
    targets->has_seen_driver |= is_driver;
    for (size_t i = 0; is_driver && i < targets->driver_functions; i++) {
        for (size_t k = 0; k < COUNT_OF(cuda_call_endings); k++) {
            AUTO_FREE char *symbol =
                alloc_printf("%s%s", targets->functions[i].symbol, cuda_call_endings[k]);
            uint64_t address = symbols_export(elf, symbol);
            target_file_add_entry(file, address ? elf_file_code_offset(elf, address) : 0, i);
        }
    }
    array_each (probe, &targets->user_probes) {
        struct error error;
        if (!user_probe_matches(probe, file->module))
            continue;
        uint64_t offset = user_probe_find(probe, elf, &error);
        if (!offset && !probe->was_found && !probe->was_refused)
            report(process, error.text);
        probe->was_found |= offset != 0;
        probe->was_refused |= !offset;
        target_file_add_entry(file, offset,
                              targets->driver_functions + (probe - targets->user_probes.items));
    }
}

volatile struct process_control *target_control(const struct probe_targets *targets,
                                                const struct probe_target *target)
{
    return &targets->programs.control->processes[target - targets->all.items];
}

void target_attach(struct probe_targets *targets, struct probe_target *target,
                   struct target_file *file, enum site_kind kind, const bool *chosen,
                   uint16_t window, struct links *links)
{
    AUTO_ARRAY struct probe_sites sites = target_file_sites(file, kind, chosen);
    array_each (site, &sites.all) {
        site->cookie.process = target - targets->all.items;
        site->cookie.is_windowed = window != 0;
        site->cookie.cost_site = window ? site->cookie.cost_site : 0;
        site->cookie.generation = window ? window : target->generation;
    }
    if (!links_open(links, &targets->holder, kind, (pid_t)target->process->described.pid, file->fd,
                    sites.all.items, sites.all.count) &&
        errno != ESRCH && errno != EPIPE)
        report(target->process, strerror(errno));
}

void target_choose_steady(const struct probe_targets *targets, const struct probe_target *target,
                          bool *chosen)
{
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
        chosen[i] = !target_control(targets, target)->is_windowed ||
                    !targets->programs.control->is_windowed[i];
}

static struct probe_target *target_of(const struct probe_targets *targets,
                                      const struct process *process)
{
    for (size_t i = 1; i < targets->all.count; i++)
        if (targets->all.items[i].process == process)
            return &targets->all.items[i];
    return NULL;
}

static struct probe_target *add_target(struct probe_targets *targets, struct process *process)
{
    if (!probe_targets_load(targets)) {
        report(process, targets->failure.text);
        return NULL;
    }
    struct probe_target *target = target_of(targets, process);
    if (target)
        return target;
    target = target_of(targets, NULL);
    size_t index =
        target ? (size_t)(target - targets->all.items) : targets->all.count + !targets->all.count;
    if (index == PROBE_PROCESSES) {
        report(process, "too many processes are probed");
        return NULL;
    }
    target = array_reach(&targets->all, index);
    struct task_status status = {0};
    procfs_status(process->space.pid, &status);
    *target =
        (struct probe_target){.process = process, .has_shadow_stack = status.has_shadow_stack};
    process->holders++;
    targets->programs.control->processes[index] = (struct process_control){
        .pid = process->described.pid, .serial = process->described.serial};
    return target;
}

static struct target_file *find_file(const struct probe_target *target, const struct module *module)
{
    for (size_t i = 0; target && i < target->files.count; i++)
        if (target->files.items[i].module == module)
            return &target->files.items[i];
    return NULL;
}

struct target_file *target_file_of(struct probe_target *target, const struct mapping *mapping)
{
    if (!find_file(target, mapping->module))
        array_push(&target->files,
                   (struct target_file){.module = module_retain(mapping->module),
                                        .fd = process_open_mapped(target->process, mapping)});
    return find_file(target, mapping->module);
}

static void probe_mapping(struct probe_targets *targets, struct process *process,
                          const struct mapping *mapping)
{
    struct target_file found = {.module = mapping->module};
    struct probe_target *target = target_of(targets, process);
    struct target_file *file = find_file(target, found.module);
    if (found.module->elf && !(file && file->entries.all.count))
        find_entries(targets, process, &found);
    if (found.entries.all.count && (target = add_target(targets, process))) {
        file = target_file_of(target, mapping);
        array_each (site, &found.entries.all)
            array_push(&file->entries.all, *site);
        target_file_add_cost_sites(file, target->has_shadow_stack);
        bool chosen[PROBE_FUNCTIONS];
        target_choose_steady(targets, target, chosen);
        target_attach(targets, target, file, SITE_ENTRY, chosen, 0, &file->steady);
        if (targets->has_started)
            target->joined_late_at = targets->last_late_join = clock_now();
    }
    array_deinit(&found.entries.all);
    if (target && path_is_cuda_driver(found.module->described.path)) {
        target_control(targets, target)->driver_start = mapping->start;
        target_control(targets, target)->driver_end = mapping->end;
    }
}

/* Other code may have come to lie at a return site's address. Then all are learned anew. */
static void check_returns(struct probe_targets *targets, struct probe_target *target,
                          struct links *closing)
{
    bool has_moved = false;
    array_each (file, &target->files) {
        array_each (site, &file->returns) {
            const struct mapping *mapping =
                address_space_find(&target->process->space, site->address);
            has_moved |= !mapping || mapping->module != file->module ||
                         elf_file_code_offset(file->module->elf, site->address - mapping->bias) !=
                             site->offset;
        }
    }
    if (!has_moved)
        return;
    target_control(targets, target)->return_epoch++;
    array_each (file, &target->files)
        target_file_drop_returns(file, closing);
}

static bool must_wait(const struct probe_targets *targets, const struct process *process)
{
    return process->is_forked && !targets->counts_everything && !targets->user_probes.count &&
           (process->described.role == RING_ROLE_WORKER ||
            clock_now() < process->known_since + FORKED_WAIT);
}

/* A child inherits the breakpoints. The closing of a link takes them out of all who have none. */
static void clean_children(struct probe_targets *targets, struct probe_target *target,
                           struct links *closing)
{
    if (!target->process->has_unfollowed_child || !targets->programs.has_multi_links ||
        clock_now() < targets->cleaned_at + CLEANING_INTERVAL)
        return;
    target->process->has_unfollowed_child = false;
    targets->cleaned_at = clock_now();
    array_each (file, &target->files) {
        for (enum site_kind kind = 0; kind < SITE_KINDS; kind++) {
            AUTO_ARRAY struct probe_sites sites = target_file_sites(file, kind, NULL);
            /* With these cookies the link counts nothing. */
            links_open(closing, &targets->holder, kind, getpid(), file->fd, sites.all.items,
                       sites.all.count);
        }
    }
}

bool probe_targets_update(struct probe_targets *targets)
{
    struct links closing = {0};
    array_each (each, &targets->job->processes) {
        struct process *process = *each;
        if (!process->has_new_code || process->ended_in_round || must_wait(targets, process))
            continue;
        process->has_new_code = false;
        array_each (mapping, &process->space.mappings)
            probe_mapping(targets, process, mapping);
        if (target_of(targets, process))
            check_returns(targets, target_of(targets, process), &closing);
    }
    bool has_any = false;
    array_each (target, &targets->all) {
        if (target->process && target->process->ended_in_round)
            drop_files(target, &closing);
        else if (target->process)
            clean_children(targets, target, &closing);
        has_any |= target->process != NULL;
    }
    links_close(&closing, &targets->holder);
    targets->has_started |= targets->job->processes.count > 0;
    return has_any;
}

void probe_targets_forget_ended(struct probe_targets *targets)
{
    array_each (target, &targets->all) {
        if (!target->process || !target->process->ended_in_round || target->files.count ||
            target->drains_since_end++ < DRAINS_KEPT)
            continue;
        target->process->holders--;
        target->process = NULL;
    }
}

struct probe_target *probe_targets_find(const struct probe_targets *targets, uint32_t serial)
{
    array_each (target, &targets->all)
        if (target->process && target->process->described.serial == serial)
            return target;
    return NULL;
}

void probe_targets_detach(struct probe_targets *targets)
{
    link_holder_stop(&targets->holder);
    struct links gone = {0};
    links_move(&gone, &targets->calibration);
    array_each (target, &targets->all) {
        drop_files(target, &gone);
        if (!target->process)
            continue;
        target->process->has_new_code = true;
        volatile struct process_control *control = target_control(targets, target);
        control->generation = ++target->generation;
        control->return_epoch++;
        control->window.start = 0;
    }
    array_deinit(&gone.open);
}
