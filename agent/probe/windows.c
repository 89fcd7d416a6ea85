#include "agent/probe/windows.h"

#include "agent/probe/return_sites.h"
#include "common/clock.h"

/* A thread that has not been seen to leave its window may have been preempted in a trap. */
#define THREAD_WAIT (10 * MILLISECOND)
#define CALL_WAIT (2 * SECOND)

/* A link to many functions can only be replaced as a whole. */
static void relink(struct subjects *subjects, struct subject *subject, const bool *steady,
                   struct links *closing)
{
    subject->generation++;
    array_each (file, &subject->files) {
        links_move(closing, &file->steady);
        subject_attach(subjects, subject, file, SITE_ENTRY, steady, 0, &file->steady);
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
        subject_attach(subjects, subject, file, SITE_ENTRY, missing, 0, &file->steady);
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
    uint64_t now = clock_now();
    for (size_t i = 0; i < PROBE_FUNCTIONS; i++) {
        if (control->is_windowed[i] == is_windowed[i])
            continue;
        has_changed = true;
        control->changed_at[i] = now;
        control->is_windowed[i] = is_windowed[i];
    }
    struct links closing = {0};
    array_each (subject, &subjects->all) {
        volatile struct probe_process *process = subject_control(subjects, subject);
        if (!subject->process ||
            !(process->is_windowed ? has_changed : calls_any(subject, is_windowed, tallies)))
            continue;
        if (!process->is_windowed)
            subject->windowed_at = now;
        process->is_windowed = true;
        bool steady[PROBE_FUNCTIONS];
        subject_choose_steady(subjects, subject, steady);
        return_sites_assign(subjects, subject, steady, &closing);
        (subjects->programs.has_multi_links ? relink : adjust)(subjects, subject, steady, &closing);
    }
    links_close(&closing, &subjects->holder);
}

static void open_window(struct subjects *subjects, struct subject *subject, uint16_t number)
{
    volatile struct probe_window *window = &subject_control(subjects, subject)->window;
    *window = (struct probe_window){.opened = clock_now()};
    subject->cost_before_window = subject_control(subjects, subject)->cost;
    enum site_kind first = subjects->programs.control->window_is_timed ? SITE_RETURN : SITE_LANDING;
    for (enum site_kind kind = first; kind < SITE_KINDS; kind++) {
        for (int group = PROBE_GROUPS - 1; group >= 0; group--) {
            bool chosen[PROBE_FUNCTIONS];
            for (size_t i = 0; i < PROBE_FUNCTIONS; i++)
                chosen[i] = subjects->programs.control->is_windowed[i] &&
                            subjects->functions[i].plan.group == group;
            array_each (file, &subject->files)
                subject_attach(subjects, subject, file, kind, chosen, number,
                               &subject->windows[group]);
            window->is_attached[group] = true;
        }
    }
    window->start = clock_now();
}

void windows_open(struct subjects *subjects, uint64_t length, enum window_kind kind)
{
    volatile struct probe_control *control = subjects->programs.control;
    control->window = control->window % UINT16_MAX + 1;
    control->window_length = length;
    control->window_is_timed = kind == WINDOW_TIMES;
    array_each (subject, &subjects->all)
        if (subject->process && subject_control(subjects, subject)->is_windowed)
            open_window(subjects, subject, control->window);
}

bool windows_close(struct subjects *subjects, uint64_t cost_max, bool *is_cut)
{
    struct links closing = {0};
    bool is_done = true;
    uint64_t now = clock_now();
    array_each (subject, &subjects->all) {
        volatile struct probe_window *window = &subject_control(subjects, subject)->window;
        bool is_over = now > window->start + subjects->programs.control->window_length &&
                       (window->threads <= 0 || now > window->ends + THREAD_WAIT);
        bool gives_up =
            subject_control(subjects, subject)->cost - subject->cost_before_window > cost_max ||
            now > window->start + CALL_WAIT;
        for (size_t group = 0; group < PROBE_GROUPS; group++) {
            if (window->is_attached[group] &&
                (gives_up || (is_over && window->in_flight[group] <= 0))) {
                *is_cut |= !is_over && now < window->ends;
                window->is_attached[group] = false;
                links_move(&closing, &subject->windows[group]);
            }
            is_done = is_done && !subject->windows[group].open.count;
        }
    }
    links_close(&closing, &subjects->holder);
    return is_done;
}
