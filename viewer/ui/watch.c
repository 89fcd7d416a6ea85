#include "viewer/ui/watch.h"

#include "viewer/ui/screen.h"

#include <curses.h>

#define POLL_INTERVAL (500 * MILLISECOND)
#define POLL_INTERVAL_WHILE_EMPTY (50 * MILLISECOND)
#define REFRESH_INTERVAL_MAX (5 * SECOND)
#define REST_PER_REFRESH 100 /* so that refreshing takes a hundredth of a core */
#define REST_PER_NAMES 3
/* The first screen waits this long for symbols, so as not to show numbers that change at once. */
#define FIRST_NAMES_WAIT (150 * MILLISECOND)

struct pace {
    uint64_t poll_due, refresh_due, names_due;
    uint64_t paint_from;
    bool is_prepared;
};

/* The ring is read on time even when refreshing is slow, so that it does not lap us. */
static void keep_up(struct screen *screen, struct analysis *analysis, struct pace *pace)
{
    uint64_t now = clock_now();
    if (now >= pace->names_due) {
        work_queue_collect(analysis->query.queue);
        analysis_take_names(analysis);
    }
    bool is_polling = now >= pace->poll_due, is_refreshing = is_polling && now >= pace->refresh_due;
    if (is_polling)
        screen_poll(screen);
    uint64_t spent = clock_read(CLOCK_THREAD_CPUTIME_ID);
    if (is_refreshing)
        screen_update(screen);
    screen_draw(screen);
    spent = clock_read(CLOCK_THREAD_CPUTIME_ID) - spent;

    bool is_naming = work_queue_is_pending(analysis->query.queue, WORK_FILES);
    if (!is_naming || now >= pace->paint_from) {
        pace->paint_from = 0;
        refresh();
    }
    if (is_polling)
        pace->poll_due = now + (analysis->total || ring_state_has_ended(analysis->feed->state) ||
                                        analysis->health.elapsed > SECOND
                                    ? POLL_INTERVAL
                                    : POLL_INTERVAL_WHILE_EMPTY);
    /* The first drawing builds what the later ones only update. */
    if (is_refreshing)
        pace->refresh_due =
            now + (pace->refresh_due ? min_u64(spent * REST_PER_REFRESH, REFRESH_INTERVAL_MAX) : 0);
    if (now >= pace->names_due && !pace->paint_from)
        pace->names_due = is_naming ? clock_now() + (clock_now() - now) * REST_PER_NAMES : 0;
}

/* The trees take longer to build than a key should, so an idle moment is used for them. */
static void prepare(struct analysis *analysis, struct pace *pace)
{
    if (pace->is_prepared || pace->paint_from ||
        work_queue_is_pending(analysis->query.queue, WORK_FILES))
        return;
    pace->is_prepared = true;
    analysis_tree(analysis);
    analysis_source_tree(analysis);
}

static struct input await_input(const struct screen *screen, const struct analysis *analysis,
                                const struct pace *pace)
{
    uint64_t until = screen_is_busy(screen) ? 0 : pace->poll_due;
    if (pace->paint_from)
        until = min_u64(until, pace->paint_from);
    if (clock_now() < pace->names_due) {
        struct input input = terminal_read(min_u64(until, pace->names_due), -1);
        if (input.kind != INPUT_NONE)
            return input;
    }
    return terminal_read(until, work_queue_descriptor(analysis->query.queue));
}

void watch_analysis(struct analysis *analysis, struct arrangement arrangement)
{
    struct screen *screen = screen_create(analysis, arrangement);
    analysis->feed->profile.is_watched = true;
    struct pace pace = {.paint_from = clock_now() + FIRST_NAMES_WAIT};
    for (bool goes_on = true; goes_on;) {
        keep_up(screen, analysis, &pace);
        prepare(analysis, &pace);
        struct input input = await_input(screen, analysis, &pace);
        goes_on = input.kind != INPUT_GONE;
        if (goes_on && input.kind != INPUT_NONE && input.kind != INPUT_RESIZE) {
            pace.paint_from = 0;
            goes_on = screen_take(screen, input);
        }
    }
    screen_destroy(screen);
}
