#include "agent/probe/probes.h"

#include "agent/probe/calibration.h"
#include "agent/probe/call_writer.h"
#include "agent/probe/windows.h"
#include "common/clock.h"

#include <unistd.h>

/* Many short windows estimate a job's bursts better than few long ones. Without multi-links a probe
 * takes so long to come off that a short window would be all cost. */
#define WINDOW (5 * MILLISECOND)
#define WINDOW_OF_SINGLE_LINKS (100 * MILLISECOND)
#define TALLY_INTERVAL (400 * MILLISECOND)
#define BURST_CHECK_INTERVAL (5 * MILLISECOND)
#define SETTLING MILLISECOND
#define LINGER_MAX (2 * SECOND)

/* All processes share their windows: else ranks that wait for each other add up their delays. */
enum phase {
    PHASE_RESTING,
    PHASE_IN_WINDOW,
    PHASE_LINGERING, /* for the window's last calls to return */
    PHASE_SETTLING,  /* the maps have been turned */
};

struct probes {
    struct subjects subjects;
    struct governor governor;
    struct call_writer writer;
    struct tally_list tallies, last_window;
    uint64_t last_window_length;

    enum phase phase;
    uint64_t phase_ends, turned_at, window_due;
    uint64_t window_began, windows_cover_until;
    struct tally_span span;
    double nominal_scale;
    uint64_t missed, bursts;
};

struct probes *probes_create(struct job *job, struct encoder *encoder,
                             const struct probe_options *options)
{
    struct probes *probes = alloc_zeroed(sizeof(*probes));
    struct subjects *subjects = &probes->subjects;
    subjects->job = job;
    subjects->counts_everything = options->budget >= 1;
    subjects->driver_functions = options->follows_driver ? cuda_calls_list(subjects->functions) : 0;
    struct probed_function *function = &subjects->functions[subjects->driver_functions];
    array_each (text, &options->functions) {
        struct user_probe probe;
        struct error ignored;
        if (user_probe_parse(&probe, *text, &ignored) < 0)
            continue;
        array_push(&subjects->user_probes, probe);
        *function++ = (struct probed_function){
            .symbol = alloc_string(probe.symbol),
            .has_return = (options->times_all || user_probe_cannot_throw(&probe)) &&
                          !user_probe_needs_own_return(&probe)};
    }
    probes->governor =
        (struct governor){.budget = options->budget, .functions = subjects->functions};
    probes->writer = (struct call_writer){.subjects = subjects, .encoder = encoder};
    uint64_t seed = clock_now();
    memcpy(probes->writer.random, &seed, sizeof(probes->writer.random));
    return probes;
}

void probes_destroy(struct probes *probes)
{
    if (!probes)
        return;
    subjects_deinit(&probes->subjects);
    kernel_names_deinit(&probes->writer.names);
    array_deinit(&probes->tallies.all);
    array_deinit(&probes->last_window.all);
    free(probes);
}

void probes_expect_command(struct probes *probes)
{
    if (probes->subjects.counts_everything || probes->subjects.user_probes.count)
        subjects_load(&probes->subjects);
}

int probes_check(const struct probes *probes, struct error *error)
{
    array_each (probe, &probes->subjects.user_probes)
        if (!probe->was_found && user_probe_check(probe, probes->subjects.job, error) < 0)
            return -1;
    return 0;
}

bool probes_have_seen_driver(const struct probes *probes)
{
    return probes->subjects.has_seen_driver;
}

void probes_add_name(struct probes *probes, const struct capture_kernel_name *name)
{
    kernel_names_add(&probes->writer.names, name);
}

void probes_add_stack(struct probes *probes, const struct probe_call *call,
                      struct stack_sample *stack)
{
    call_writer_write_stack(&probes->writer, call, stack, probes->nominal_scale);
}

static void enter(struct probes *probes, enum phase phase, uint64_t length)
{
    probes->phase = phase;
    probes->phase_ends = clock_now() + length;
}

static void turn(struct probes *probes)
{
    probe_programs_turn(&probes->subjects.programs);
    probes->span.time = clock_now();
    probes->span.elapsed = probes->span.time - probes->turned_at;
    probes->turned_at = probes->span.time;
    enter(probes, PHASE_SETTLING, SETTLING);
}

static void open_window(struct probes *probes)
{
    windows_open(&probes->subjects);
    probes->window_began = clock_now();
    probes->nominal_scale = 1 + (double)(probes->window_began - probes->windows_cover_until) /
                                    (double)probes->governor.window;
    enter(probes, PHASE_IN_WINDOW, probes->governor.window);
}

static void close_window(struct probes *probes)
{
    windows_end(&probes->subjects);
    uint64_t now = clock_now();
    probes->span.window = now - probes->window_began;
    probes->span.stands_for = now - probes->windows_cover_until;
    probes->windows_cover_until = now;
    probes->window_due = 0;
    enter(probes, PHASE_LINGERING, LINGER_MAX);
}

static void write_tallies(struct probes *probes, bool goes_on)
{
    struct governor_news news;
    uint64_t missed = probes->subjects.programs.control->missed;
    probes->span.has_missed_calls = missed != probes->missed;
    probes->missed = missed;
    probes->tallies.all.count = 0;
    probe_programs_take(&probes->subjects.programs, &probes->tallies);
    tallies_weigh(&probes->tallies, &probes->span, &news);
    if (goes_on) {
        governor_decide(&probes->governor, &news);
        windows_assign(&probes->subjects, probes->governor.is_windowed, &probes->tallies);
    }
    call_writer_write_tallies(&probes->writer, &probes->tallies, &probes->span, &news);
    if (probes->span.window) {
        struct tally_list spare = probes->last_window;
        probes->last_window = probes->tallies;
        probes->tallies = spare;
        probes->last_window_length = probes->span.window;
    }
    probes->span.window = 0;
}

static void settle(struct probes *probes)
{
    if (!governor_rest(&probes->governor))
        probes->windows_cover_until = clock_now();
    if (probes->span.window)
        probe_costs_update(&probes->subjects.programs);
    write_tallies(probes, true);
    subjects_forget_ended(&probes->subjects);
    /* At random times, so as not to fall into step with the job. */
    uint64_t rest = governor_rest(&probes->governor);
    if (!rest || !probes->window_due)
        probes->window_due =
            rest ? clock_now() + (uint64_t)((double)rest * (0.5 + erand48(probes->writer.random)))
                 : 0;
    enter(probes, PHASE_RESTING, TALLY_INTERVAL);
}

static void rest(struct probes *probes, uint64_t now)
{
    uint64_t bursts = probes->subjects.programs.control->bursts;
    if (probes->window_due && now >= probes->window_due) {
        if (probes->subjects.programs.has_multi_links || !links_are_closing())
            open_window(probes);
        else
            probes->window_due = now + probes->governor.window;
    } else if (now >= probes->phase_ends ||
               (bursts != probes->bursts && now > probes->turned_at + BURST_CHECK_INTERVAL)) {
        probes->bursts = bursts;
        turn(probes);
    }
}

uint64_t probes_work(struct probes *probes)
{
    struct subjects *subjects = &probes->subjects;
    if (!subjects_update(subjects) && probes->phase == PHASE_RESTING) {
        probes->turned_at = 0;
        return 0;
    }
    uint64_t now = clock_now();
    if (!probes->turned_at) {
        probes->turned_at = probes->windows_cover_until = now;
        probes->governor.window =
            subjects->programs.has_multi_links ? WINDOW : WINDOW_OF_SINGLE_LINKS;
        enter(probes, PHASE_RESTING, TALLY_INTERVAL / 4);
    }
    if (probes->phase == PHASE_RESTING &&
        subjects->last_late_join + LATE_JOIN_DOUBT / 2 > probes->turned_at &&
        subjects->last_late_join + LATE_JOIN_DOUBT < probes->phase_ends)
        probes->phase_ends = subjects->last_late_join + LATE_JOIN_DOUBT;
    if (probes->phase == PHASE_IN_WINDOW && now >= probes->phase_ends)
        close_window(probes);
    if (probes->phase == PHASE_LINGERING && windows_close(subjects, now >= probes->phase_ends)) {
        turn(probes);
    } else if (probes->phase == PHASE_SETTLING && now >= probes->phase_ends) {
        settle(probes);
    } else if (probes->phase == PHASE_RESTING) {
        rest(probes, now);
    }
    if (probes->phase == PHASE_LINGERING)
        return now + 2 * MILLISECOND;
    bool window_is_next = probes->phase == PHASE_RESTING && probes->window_due &&
                          probes->window_due < probes->phase_ends;
    return window_is_next ? probes->window_due : probes->phase_ends;
}

void probes_pause(struct probes *probes)
{
    if (!probes->turned_at)
        return;
    if (probes->phase == PHASE_IN_WINDOW)
        close_window(probes);
    if (probes->phase == PHASE_SETTLING)
        write_tallies(probes, false);
    turn(probes);
    usleep(SETTLING / 1000);
    write_tallies(probes, false);
    struct tally_span tail = {.time = probes->turned_at,
                              .window = probes->last_window_length,
                              .stands_for = probes->turned_at - probes->windows_cover_until,
                              .is_tail = true};
    if (governor_rest(&probes->governor))
        call_writer_write_tallies(&probes->writer, &probes->last_window, &tail, NULL);
    subjects_detach(&probes->subjects);
    probes->turned_at = probes->window_due = 0;
    probes->phase = PHASE_RESTING;
}
