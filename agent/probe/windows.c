#include "agent/probe/windows.h"

#define IDLE_TRAPS_MAX 500 /* that other threads run into while we wait for a long call */

/* A link to many functions can only be replaced as a whole. */
static void relink(struct subjects *subjects, struct subject *subject, const bool *steady,
                   struct links *closing)
{
    subject->generation++;
    array_each (file, &subject->files) {
        links_move(closing, &file->steady);
        subject_attach(subjects, subject, file, steady, 0, &file->steady);
    }
    subject_control(subjects, subject)->generation = subject->generation;
}

static void adjust(struct subjects *subjects, struct subject *subject, const bool *steady,
                   struct links *closing)
{
    array_each (file, &subject->files) {
        bool missing[PROBE_FUNCTIONS];
        memcpy(missing, steady, sizeof(missing));
        struct links old = {0};
        links_move(&old, &file->steady);
        array_each (link, &old.open) {
            struct links *home = steady[link->function] ? &file->steady : closing;
            array_push(&home->open, *link);
            missing[link->function] = false;
        }
        array_deinit(&old.open);
        subject_attach(subjects, subject, file, missing, 0, &file->steady);
    }
}

static bool calls_any(const struct subject *subject, const bool *functions,
                      const struct tally_list *tallies)
{
    array_each (each, &tallies->all)
        if (each->key.serial == subject->process->described.serial && functions[each->key.function])
            return true;
    return false;
}

void windows_assign(struct subjects *subjects, const bool *is_windowed,
                    const struct tally_list *tallies)
{
    volatile struct probe_control *control = subjects->programs.control;
    bool has_changed = false;
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        has_changed |= control->is_windowed[i] != is_windowed[i];
        control->is_windowed[i] = is_windowed[i];
    }
    struct links closing = {0};
    array_each (subject, &subjects->all) {
        volatile struct probe_process *process = subject_control(subjects, subject);
        if (!subject->process ||
            !(process->is_windowed ? has_changed : calls_any(subject, is_windowed, tallies)))
            continue;
        process->is_windowed = true;
        bool steady[PROBE_FUNCTIONS];
        subject_choose_steady(subjects, subject, steady);
        (subjects->programs.has_multi_links ? relink : adjust)(subjects, subject, steady, &closing);
    }
    links_close(&closing, &subjects->programs);
}

void windows_open(struct subjects *subjects)
{
    volatile struct probe_control *control = subjects->programs.control;
    uint16_t window = control->last_window % UINT16_MAX + 1;
    for (size_t group = 0; group < PROBE_GROUPS; group++) {
        bool chosen[PROBE_FUNCTIONS];
        for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
            chosen[i] = control->is_windowed[i] && subjects->functions[i].plan.group == group;
        array_each (subject, &subjects->all) {
            volatile struct probe_process *process = subject_control(subjects, subject);
            process->windows[group].in_flight = 0;
            for (size_t i = 0; process->is_windowed && i < subject->files.count; i++)
                subject_attach(subjects, subject, &subject->files.items[i], chosen, window,
                               &subject->windows[group]);
        }
    }
    control->window = control->last_window = window;
}

void windows_end(struct subjects *subjects)
{
    subjects->programs.control->window = 0;
    array_each (subject, &subjects->all)
        for (size_t group = 0; group < PROBE_GROUPS; group++)
            subject_control(subjects, subject)->windows[group].idle_traps = 0;
}

bool windows_close(struct subjects *subjects, bool gives_up)
{
    struct links closing = {0};
    bool is_done = true;
    array_each (subject, &subjects->all) {
        for (size_t group = 0; group < PROBE_GROUPS; group++) {
            const volatile struct probe_window *window =
                &subject_control(subjects, subject)->windows[group];
            if (gives_up || window->in_flight <= 0 || window->idle_traps > IDLE_TRAPS_MAX)
                links_move(&closing, &subject->windows[group]);
            is_done = is_done && !subject->windows[group].open.count;
        }
    }
    links_close(&closing, &subjects->programs);
    return is_done;
}
