#include "agent/probe/windows.h"

#include "agent/probe/return_sites.h"

/* A thread that has not been seen to leave its window may have been preempted in a trap. */
#define THREAD_WAIT (10 * MILLISECOND)
#define CALL_WAIT (2 * SECOND)

/* A link to many functions can only be replaced as a whole. */
static void relink(struct probe_targets *targets, struct probe_target *target, const bool *steady,
                   struct links *closing)
{
    target->generation++;
    array_each (file, &target->files) {
        links_move(closing, &file->steady);
        target_attach(targets, target, file, SITE_ENTRY, steady, 0, &file->steady);
    }
    target_control(targets, target)->generation = target->generation;
}

static void adjust(struct probe_targets *targets, struct probe_target *target, const bool *steady,
                   struct links *closing)
{
    array_each (file, &target->files) {
        bool missing[PROBE_FUNCTIONS];
        memcpy(missing, steady, sizeof(missing));
        AUTO_ARRAY struct links old = {0};
        links_move(&old, &file->steady);
        array_each (link, &old.open) {
            struct links *home = steady[link->function] ? &file->steady : closing;
            array_push(&home->open, *link);
            missing[link->function] = false;
        }
        target_attach(targets, target, file, SITE_ENTRY, missing, 0, &file->steady);
    }
}

static bool calls_any(const struct probe_target *target, const bool *functions,
                      const struct stats_list *stats)
{
    array_each (each, &stats->all)
        if (each->key.serial == target->process->described.serial && functions[each->key.function])
            return true;
    return false;
}

void windows_assign(struct probe_targets *targets, const bool *is_windowed,
                    const struct stats_list *stats)
{
    volatile struct probe_control *control = targets->programs.control;
    bool has_changed = false;
    uint64_t now = clock_now();
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        if (control->is_windowed[i] == is_windowed[i])
            continue;
        has_changed = true;
        control->changed_at[i] = now;
        control->is_windowed[i] = is_windowed[i];
    }
    struct links closing = {0};
    array_each (target, &targets->all) {
        volatile struct process_control *process = target_control(targets, target);
        if (!target->process ||
            !(process->is_windowed ? has_changed : calls_any(target, is_windowed, stats)))
            continue;
        if (!process->is_windowed)
            target->windowed_at = now;
        process->is_windowed = true;
        bool steady[PROBE_FUNCTIONS];
        target_choose_steady(targets, target, steady);
        return_sites_assign(targets, target, steady, &closing);
        (targets->programs.has_multi_links ? relink : adjust)(targets, target, steady, &closing);
    }
    links_close(&closing, &targets->holder);
}

static void open_window(struct probe_targets *targets, struct probe_target *target, uint16_t number)
{
    volatile struct probe_window *window = &target_control(targets, target)->window;
    *window = (struct probe_window){.opened = clock_now()};
    target->cost_before_window = target_control(targets, target)->cost;
    enum site_kind first = targets->programs.control->window_is_timed ? SITE_RETURN : SITE_COST;
    for (enum site_kind kind = first; kind < SITE_KINDS; kind++) {
        for (int group = PROBE_GROUPS - 1; group >= 0; group--) {
            bool chosen[PROBE_FUNCTIONS];
            for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
                chosen[i] = targets->programs.control->is_windowed[i] &&
                            targets->functions[i].plan.group == group;
            array_each (file, &target->files)
                target_attach(targets, target, file, kind, chosen, number, &target->windows[group]);
            window->is_attached[group] = true;
        }
    }
    window->start = clock_now();
}

void windows_open(struct probe_targets *targets, uint64_t length, enum window_kind kind)
{
    volatile struct probe_control *control = targets->programs.control;
    control->window = control->window % UINT16_MAX + 1;
    control->window_length = length;
    control->window_is_timed = kind == WINDOW_TIMES;
    array_each (target, &targets->all)
        if (target->process && target_control(targets, target)->is_windowed)
            open_window(targets, target, control->window);
}

bool windows_close(struct probe_targets *targets, uint64_t cost_max, bool *is_cut)
{
    struct links closing = {0};
    bool is_done = true;
    uint64_t now = clock_now();
    array_each (target, &targets->all) {
        volatile struct probe_window *window = &target_control(targets, target)->window;
        bool is_over = now > window->start + targets->programs.control->window_length &&
                       (window->threads <= 0 || now > window->ends + THREAD_WAIT);
        bool gives_up =
            target_control(targets, target)->cost - target->cost_before_window > cost_max ||
            now > window->start + CALL_WAIT;
        for (size_t group = 0; group < PROBE_GROUPS; group++) {
            if (window->is_attached[group] &&
                (gives_up || (is_over && window->in_flight[group] <= 0))) {
                *is_cut |= !is_over && now < window->ends;
                window->is_attached[group] = false;
                links_move(&closing, &target->windows[group]);
            }
            is_done = is_done && !target->windows[group].open.count;
        }
    }
    links_close(&closing, &targets->holder);
    return is_done;
}
