#include "viewer/ui/screen.h"

#include "viewer/names/labels.h"
#include "viewer/ui/view.h"

#include <curses.h>

#define HEADER_ROWS 3
#define FOOTER_ROWS 3
#define FRAMED_FROM_ROWS 10 /* on a lower screen the view gets every row */

static const struct view *const views[] = {&top_view, &flame_view, &threads_view, &stacks_view,
                                           &cuda_view};

struct screen {
    struct study *study;
    size_t current;
    void *states[COUNT_OF(views)];
    struct selection selection;
    uint32_t filtered_thread; /* the one that the filter was made from */
    bool is_paused, shows_help;
};

struct screen *screen_create(struct study *study)
{
    struct screen *screen = alloc_zeroed(sizeof(*screen));
    screen->study = study;
    for (size_t i = 0; i < COUNT_OF(views); i++)
        screen->states[i] = alloc_zeroed(views[i]->state_size);
    return screen;
}

void screen_destroy(struct screen *screen)
{
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        views[i]->deinit(screen->states[i]);
        free(screen->states[i]);
    }
    free(screen);
}

void screen_update(struct screen *screen)
{
    feed_poll(screen->study->feed);
    if (!screen->is_paused)
        study_refresh(screen->study);
}

static struct area view_area(void)
{
    return LINES >= FRAMED_FROM_ROWS
               ? (struct area){HEADER_ROWS, LINES - HEADER_ROWS - FOOTER_ROWS, COLS}
               : (struct area){0, LINES, COLS};
}

static void draw_header(const struct screen *screen)
{
    const struct study *study = screen->study;
    const struct health *health = &study->health;
    AUTO_FREE char *command = HEADER_TEXT(study->feed->reader.fixed.command);
    int column = paint_text(0, 0, STYLE_STRONG, study->feed->label) + 2;
    enum style mood = health->state == RING_LIVE       ? STYLE_GOOD
                      : health->state == RING_FINISHED ? STYLE_STRONG
                                                       : STYLE_WARNING;
    column = paint_text(0, column, screen->is_paused ? STYLE_WARNING : mood,
                        screen->is_paused ? "PAUSED" : health->story) +
             2;
    paint_text(0, column, STYLE_PLAIN, command);

    AUTO_BUFFER struct buffer summary = {0};
    health_add_summary(health, &summary);
    paint_text(1, 0, health->dropped ? STYLE_WARNING : STYLE_PLAIN, buffer_text(&summary));

    column = 0;
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        AUTO_FREE char *tab = alloc_printf(" %zu %s ", i + 1, views[i]->name);
        column = paint_text(2, column, i == screen->current ? STYLE_SELECTED : STYLE_PLAIN, tab);
    }
    AUTO_BUFFER struct buffer scope = {0};
    study_add_scope(study, &scope);
    paint_text(2, column + 2, study->choice.filter.ranges.count ? STYLE_STRONG : STYLE_FAINT,
               buffer_text(&scope));
}

static void describe_thread(const struct profile *profile, uint32_t thread, struct buffer *name,
                            struct buffer *facts)
{
    uint32_t process = profile->threads.items[thread].process;
    AUTO_FREE char *thread_label = label_of_thread(profile, thread);
    AUTO_FREE char *process_label = label_of_process(profile, process);
    buffer_printf(name, "%s of %s", thread_label, process_label);
    text_add_clean(facts, profile->strings.items[profile->processes.items[process].command]);
}

static void draw_detail(const struct screen *screen, int row)
{
    struct study *study = screen->study;
    const struct selection *selection = &screen->selection;
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer facts = {0};
    if (selection->function) {
        names_add_full(study->names, selection->function, &name);
        buffer_printf(&facts, "self %s, total %s (%s)  ",
                      text_percent(study_share(study, selection->self)).text,
                      text_percent(study_share(study, selection->total)).text,
                      text_duration(selection->total).text);
        /* The end of a path says the most. */
        size_t numbers = facts.size;
        names_add_place(study->names, selection->function, true, &facts);
        if (paint_width(buffer_text(&facts)) > COLS) {
            buffer_truncate(&facts, numbers);
            names_add_place(study->names, selection->function, false, &facts);
        }
    }
    if (selection->thread && !selection->function)
        describe_thread(&study->feed->profile, selection->thread, &name, &facts);
    AUTO_FREE char *warning = study_warning(study);
    paint_text(row, 0, STYLE_STRONG, buffer_text(&name));
    paint_text(row + 1, 0, warning ? STYLE_WARNING : STYLE_FAINT,
               warning ? warning : buffer_text(&facts));
}

static void draw_key_bar(const struct screen *screen, int row)
{
    unsigned hidden = 0;
    for (size_t i = 0; i < COUNT_OF(views); i++)
        hidden |= views[i]->own_keys & ~views[screen->current]->own_keys;
    int column = 0;
    for (const struct binding *binding = bindings; binding < bindings + binding_count; binding++) {
        if (!binding->label || (hidden & ACTION_BIT(binding->action)))
            continue;
        column = paint_text(row, column, STYLE_STRONG, binding->keys_text) + 1;
        column = paint_text(row, column, STYLE_BAR, binding->label) + 1;
    }
}

static void draw_help(void)
{
    enum {
        KEYS_COLUMN = 2,
        HELP_COLUMN = 14
    };
    int row = 0;
    paint_field(row++, 0, COLS, STYLE_BAR, " Keys. Press any to go back.");
    for (size_t i = 0; i < binding_count; i++) {
        if (!bindings[i].help)
            continue;
        paint_text(row, KEYS_COLUMN, STYLE_STRONG, bindings[i].keys_text);
        paint_text(row++, HELP_COLUMN, STYLE_PLAIN, bindings[i].help);
    }
    int column = paint_text(++row, KEYS_COLUMN, STYLE_PYTHON_BOX, " Python ");
    column = paint_text(row, column + 1, STYLE_NATIVE_BOX, " native ");
    column = paint_text(row, column + 1, STYLE_DRIVER_BOX, " CUDA driver ");
    paint_text(row++, column + 1, STYLE_KERNEL_BOX, " kernel_[k] ");
    paint_text(row++, KEYS_COLUMN, STYLE_PLAIN,
               "Self is time in a function itself; total includes what it calls.");
    paint_text(row++, KEYS_COLUMN, STYLE_PLAIN,
               "[gap]: frames may be missing here.  [unknown]: a frame without a name.");
    paint_text(row, KEYS_COLUMN, STYLE_PLAIN,
               "[truncated]: the stack does not reach its root, so it is not complete.");
}

static void draw_view(struct screen *screen)
{
    struct area area = view_area();
    const struct view *view = views[screen->current];
    bool is_empty = view->shows_threads ? !screen->study->matching_threads : !screen->study->total;
    screen->selection = is_empty ? (struct selection){0}
                                 : view->draw(screen->states[screen->current], screen->study, area);
    if (is_empty)
        paint_text(area.top + area.rows / 3, 2, STYLE_PLAIN, study_why_empty(screen->study));
    if (area.top) {
        draw_header(screen);
        draw_detail(screen, LINES - FOOTER_ROWS);
        draw_key_bar(screen, LINES - 1);
    }
}

void screen_draw(struct screen *screen)
{
    erase();
    if (screen->shows_help)
        draw_help();
    else
        draw_view(screen);
    refresh();
}

/* From a view that cannot zoom, Enter leads to the first that can. */
static void reveal_selection(struct screen *screen)
{
    const struct selection *selection = &screen->selection;
    if (selection->thread) {
        screen->filtered_thread = selection->thread;
        study_focus(screen->study, FILTER_TID, selection->thread);
    }
    for (size_t i = 0; (selection->function || selection->thread) && i < COUNT_OF(views); i++) {
        if (views[i]->reveal) {
            views[i]->reveal(screen->states[i], screen->study, selection->function);
            screen->current = i;
            return;
        }
    }
}

/* From the thread to its process, to its rank, to everything. */
static void widen_filter(struct screen *screen)
{
    const struct filter *filter = &screen->study->choice.filter;
    enum filter_key key = filter->ranges.count ? filter->ranges.items[0].key + 1 : FILTER_TID;
    if (screen->selection.thread)
        screen->filtered_thread = screen->selection.thread;
    else if (!filter->ranges.count)
        return;
    study_focus(screen->study, key, screen->filtered_thread);
}

static void change_choice(struct study *study, enum action action)
{
    if (action == ACTION_ALL_FRAMES)
        study->choice.all_frames = !study->choice.all_frames;
    else if (action == ACTION_ALL_THREADS)
        study->choice.all_threads = !study->choice.all_threads;
    else if (study->health.has_waits)
        study->choice.mode =
            study->choice.mode == &modes[MODE_WALL] ? &modes[MODE_CPU] : &modes[MODE_WALL];
    study_reconsider(study);
}

bool screen_press(struct screen *screen, int key)
{
    if (screen->shows_help) {
        screen->shows_help = false;
        return true;
    }
    enum action action = action_of_key(key);
    const struct view *view = views[screen->current];
    switch (action) {
    case ACTION_QUIT:
        return false;
    case ACTION_HELP:
        screen->shows_help = true;
        break;
    case ACTION_PAUSE:
        screen->is_paused = !screen->is_paused;
        screen_update(screen);
        break;
    case ACTION_ALL_FRAMES:
    case ACTION_ALL_THREADS:
    case ACTION_MODE:
        change_choice(screen->study, action);
        break;
    case ACTION_FILTER:
        widen_filter(screen);
        break;
    case ACTION_NEXT_VIEW:
    case ACTION_PREVIOUS_VIEW:
        screen->current += action == ACTION_NEXT_VIEW ? 1 : COUNT_OF(views) - 1;
        screen->current %= COUNT_OF(views);
        break;
    case ACTION_PICK_VIEW:
        if ((size_t)(key - '1') < COUNT_OF(views))
            screen->current = key - '1';
        break;
    default:
        if (action == ACTION_ENTER && !view->reveal && !view->opens_rows)
            reveal_selection(screen);
        else if (!view->act(screen->states[screen->current], screen->study, view_area(), action))
            study_focus(screen->study, FILTER_KEYS, 0);
    }
    return true;
}
