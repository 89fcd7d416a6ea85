#include "viewer/ui/screen.h"

#include "viewer/analysis/analysis_text.h"
#include "viewer/ui/detail_pane.h"
#include "viewer/ui/export_dialog.h"
#include "viewer/ui/frame.h"
#include "viewer/ui/help.h"
#include "viewer/ui/time_keys.h"
#include "viewer/widgets/prompt.h"

#include <curses.h>

#define SEARCH_SLICE (5 * MILLISECOND)

struct screen {
    struct monitor *monitor; /* its kept thread is the one that the filter was made from */
    struct stage stage;
    struct frame frame;
    ARRAY(void *) states; /* by view */
    struct detail_pane detail;
    struct help help;
    struct export_dialog export;
    struct time_keys time;
    uint64_t thinnings; /* of the profile, at the last drawing */

    struct buffer search_text;
    bool is_typing_search;
    bool owes_jump; /* to a match, once the search is complete */
    int jump;
};

static const struct view *view_of(const struct screen *screen)
{
    return views[screen->frame.view];
}

struct screen *screen_create(struct monitor *monitor, struct arrangement arrangement)
{
    struct screen *screen = alloc_zeroed(sizeof(*screen));
    struct analysis *analysis = screen->stage.analysis = &monitor->analysis;
    screen->monitor = monitor;
    screen->stage.arrangement = arrangement;
    screen->stage.area = frame_inside(NULL);
    while (arrangement_needs_functions(arrangement, analysis) && !view_of(screen)->shows_functions)
        screen->frame.view++;
    for (size_t i = 0; i < view_count; i++)
        array_push(&screen->states, alloc_zeroed(views[i]->state_size));
    return screen;
}

void screen_destroy(struct screen *screen)
{
    for (size_t i = 0; i < screen->states.count; i++) {
        views[i]->deinit(screen->states.items[i]);
        free(screen->states.items[i]);
    }
    array_deinit(&screen->states);
    search_deinit(&screen->stage.search);
    training_deinit(&screen->stage.training);
    buffer_deinit(&screen->stage.title);
    buffer_deinit(&screen->stage.facts);
    buffer_deinit(&screen->stage.aside);
    buffer_deinit(&screen->search_text);
    frame_deinit(&screen->frame);
    detail_pane_deinit(&screen->detail);
    export_dialog_deinit(&screen->export);
    free(screen);
}

static void *state_of(const struct screen *screen)
{
    return screen->states.items[screen->frame.view];
}

/* Whether it has work in hand that the next drawing goes on with. */
static bool is_searching(const struct screen *screen)
{
    const struct search *search = &screen->stage.search;
    return !screen->help.is_shown && view_of(screen)->shows_functions && search->pattern.text &&
           !search->is_complete;
}

static void go_on_searching(struct screen *screen)
{
    if (view_of(screen)->shows_functions)
        search_advance(&screen->stage.search, screen->stage.analysis, clock_now() + SEARCH_SLICE);
    if (!screen->owes_jump || is_searching(screen))
        return;
    screen->owes_jump = false;
    if (screen->stage.search.pattern.text)
        view_of(screen)->find(state_of(screen), &screen->stage, screen->jump);
}

static void draw_view(struct screen *screen, struct area area)
{
    struct stage *stage = &screen->stage;
    struct area pane = area_take_bottom(&area, stage->shows_detail ? area.rows * 3 / 5 : 0);
    stage->area = area;
    stage->selection = (struct selection){0};
    buffer_truncate(&stage->title, 0);
    buffer_truncate(&stage->facts, 0);
    buffer_truncate(&stage->aside, 0);
    go_on_searching(screen);
    if (view_of(screen)->shows_functions && !stage->analysis->total)
        view_say(area, analysis_why_empty(stage->analysis));
    else
        view_of(screen)->draw(state_of(screen), stage);
    if (pane.rows)
        detail_pane_draw(&screen->detail, stage->analysis, &stage->selection, pane);
}

static bool is_asking_for_file(const struct screen *screen)
{
    return screen->export.state == EXPORT_ASKING || screen->export.state == EXPORT_CONFIRMING;
}

/* Without work items, DWARF would turn up in the middle of a drawing. */
static bool needs_instructions(const struct screen *screen)
{
    const struct analysis *analysis = screen->stage.analysis;
    bool shows_lines = screen->stage.shows_detail || (view_of(screen) == &top_view &&
                                                      screen->stage.arrangement.top == TOP_BY_LINE);
    return screen->export.state == EXPORT_WAITING || !screen->monitor->queue ||
           (shows_lines && names_have_any_source(analysis->names));
}

void screen_draw(struct screen *screen)
{
    struct analysis *analysis = screen->stage.analysis;
    if (screen->thinnings != analysis->thinnings)
        search_forget(&screen->stage.search);
    screen->thinnings = analysis->thinnings;
    screen->frame.is_paused = screen->monitor->is_paused;
    erase();
    analysis_merge_instructions(analysis, !needs_instructions(screen));
    if (!export_dialog_proceed(&screen->export, analysis, &screen->frame.notice) &&
        screen->export.state == EXPORT_WAITING && !screen->frame.notice.size)
        buffer_add_string(&screen->frame.notice, "The export waits for names; Esc calls it off.");
    if (screen->help.is_shown) {
        help_draw(&screen->help);
        return;
    }
    AUTO_FREE char *warning = analysis_warning(analysis);
    draw_view(screen, frame_inside(warning));
    frame_draw(&screen->frame, &screen->stage, warning);
    if (screen->is_typing_search)
        prompt_draw(LINES - 1, "Search", &screen->search_text, "Enter: keep  Esc: cancel");
    else if (is_asking_for_file(screen))
        export_dialog_draw(&screen->export, LINES - 1);
}

static void jump_to_match(struct screen *screen, int direction)
{
    screen->jump = screen->owes_jump && direction ? screen->jump : direction;
    screen->owes_jump = true;
}

static void type_search(struct screen *screen, int key)
{
    enum prompt_outcome outcome = prompt_press(&screen->search_text, key);
    screen->is_typing_search = outcome != PROMPT_ENTERED && outcome != PROMPT_CANCELLED;
    if (outcome == PROMPT_EDITED || outcome == PROMPT_CANCELLED)
        search_set(&screen->stage.search,
                   screen->is_typing_search ? buffer_text(&screen->search_text) : "");
    if (outcome == PROMPT_ENTERED)
        jump_to_match(screen, 0);
}

/* Filters by that key of the kept thread; drops the filter where it has no such thing. */
static void focus(struct screen *screen, enum filter_key key)
{
    struct analysis *analysis = screen->stage.analysis;
    struct query query = analysis->query;
    query.filter = (struct filter){0};
    filter_focus(&query.filter, &analysis->feed->profile, screen->monitor->kept_thread, key);
    analysis_ask(analysis, &query);
    filter_deinit(&query.filter);
}

static void set_grep(struct analysis *analysis, const struct pattern *pattern)
{
    struct query query = analysis->query;
    query.grep = pattern->text;
    query.grep_ignores_case = pattern->ignores_case;
    analysis_ask(analysis, &query);
}

/* From a view that cannot zoom, Enter leads to the first that can. */
static void reveal_selection(struct screen *screen)
{
    struct selection selection = screen->stage.selection;
    if (selection.thread) {
        screen->monitor->kept_thread = selection.thread;
        focus(screen, selection.is_process ? FILTER_PID : FILTER_TID);
    }
    for (size_t i = 0; (selection.function || selection.thread) && i < view_count; i++) {
        if (views[i]->reveal) {
            screen->frame.view = i;
            views[i]->reveal(state_of(screen), &screen->stage, selection.function);
            return;
        }
    }
}

/* From the thread to its process, to its rank, to everything. */
static void widen_filter(struct screen *screen)
{
    const struct selection *selection = &screen->stage.selection;
    const struct filter *filter = &screen->stage.analysis->query.filter;
    enum filter_key key = filter->ranges.count    ? filter->ranges.items[0].key + 1
                          : selection->is_process ? FILTER_PID
                                                  : FILTER_TID;
    if (selection->thread)
        screen->monitor->kept_thread = selection->thread;
    if (selection->thread || filter->ranges.count)
        focus(screen, key);
    else
        buffer_add_string(&screen->frame.notice, "Choose a thread in timeline, threads or stacks.");
}

static void step_back(struct screen *screen)
{
    struct analysis *analysis = screen->stage.analysis;
    if (screen->stage.shows_detail)
        screen->stage.shows_detail = false;
    else if (screen->stage.search.pattern.text)
        search_set(&screen->stage.search, "");
    else if (time_keys_act(&screen->time, analysis, ACTION_BACK, &screen->frame.notice))
        return;
    else if (analysis->grep.pattern.text)
        set_grep(analysis, &(struct pattern){0});
    else if (analysis->query.filter.ranges.count)
        focus(screen, FILTER_KEYS);
    else if (analysis->base && analysis->base->feed == analysis->feed)
        analysis_stop_comparing(analysis);
}

static void change_query(struct screen *screen, enum action action)
{
    struct analysis *analysis = screen->stage.analysis;
    struct query query = analysis->query;
    query.all_frames ^= action == ACTION_ALL_FRAMES;
    query.all_threads ^= action == ACTION_ALL_THREADS;
    if (action == ACTION_MODE && !analysis_has_waits(analysis))
        buffer_add_string(&screen->frame.notice,
                          "There is only CPU time: the agent ran with -e cpu.");
    else if (action == ACTION_MODE)
        query.mode = &modes[query.mode == &modes[MODE_WALL] ? MODE_CPU : MODE_WALL];
    analysis_ask(analysis, &query);
}

static void use_search(struct screen *screen, enum action action)
{
    struct stage *stage = &screen->stage;
    if (action == ACTION_SEARCH) {
        buffer_truncate(&screen->search_text, 0);
        search_set(&stage->search, "");
        screen->is_typing_search = true;
    } else if (action == ACTION_GREP &&
               (stage->search.pattern.text || stage->analysis->grep.pattern.text)) {
        set_grep(stage->analysis, &stage->search.pattern);
        search_set(&stage->search, "");
    } else if (!stage->search.pattern.text) {
        buffer_add_string(&screen->frame.notice, "Search for something first, with /.");
    } else {
        jump_to_match(screen, action == ACTION_NEXT_MATCH ? 1 : -1);
    }
}

static void switch_view(struct screen *screen, enum action action, int key)
{
    size_t *view = &screen->frame.view;
    if (action != ACTION_PICK_VIEW)
        *view = (*view + (action == ACTION_NEXT_VIEW ? 1 : view_count - 1)) % view_count;
    else if (key >= KEY_OF_VIEW)
        *view = key - KEY_OF_VIEW;
    else if (view_digit(*view) == key && view_digit((*view + 1) % view_count) == key)
        ++*view;
    else
        for (size_t i = view_count; i-- > 0;)
            *view = view_digit(i) == key ? i : *view;
}

/* For what the view has left alone. */
static void act(struct screen *screen, enum action action, int key)
{
    struct stage *stage = &screen->stage;
    switch (action) {
    case ACTION_NEXT_VIEW:
    case ACTION_PREVIOUS_VIEW:
    case ACTION_PICK_VIEW:
        switch_view(screen, action, key);
        break;
    case ACTION_ENTER:
        reveal_selection(screen);
        break;
    case ACTION_BACK:
        step_back(screen);
        break;
    case ACTION_SEARCH:
    case ACTION_NEXT_MATCH:
    case ACTION_PREVIOUS_MATCH:
    case ACTION_GREP:
        use_search(screen, action);
        break;
    case ACTION_HELP:
        screen->help.is_shown = true;
        break;
    case ACTION_PAUSE:
        monitor_update(screen->monitor, !screen->monitor->is_paused);
        break;
    case ACTION_DETAIL:
        stage->shows_detail = !stage->shows_detail;
        break;
    case ACTION_INVERT:
        stage->arrangement.is_inverted ^= true;
        break;
    case ACTION_ALL_FRAMES:
    case ACTION_ALL_THREADS:
    case ACTION_MODE:
        change_query(screen, action);
        break;
    case ACTION_FILTER:
        widen_filter(screen);
        break;
    case ACTION_EXPORT:
        export_dialog_open(&screen->export, stage->analysis);
        break;
    case ACTION_RESET:
        monitor_update(screen->monitor, false);
        time_keys_act(&screen->time, stage->analysis, action, &screen->frame.notice);
        break;
    default:
        time_keys_act(&screen->time, stage->analysis, action, &screen->frame.notice);
    }
}

static enum action action_of_click(struct screen *screen, struct input click)
{
    struct area area = screen->stage.area;
    bool is_inside = click.row >= area.top && click.row < area.top + area.rows;
    return is_inside || click.kind == INPUT_RELEASE
               ? view_of(screen)->click(state_of(screen), &screen->stage, click)
               : ACTION_NONE;
}

bool screen_take(struct screen *screen, struct input input)
{
    struct analysis *analysis = screen->stage.analysis;
    bool is_typing = screen->is_typing_search || is_asking_for_file(screen);
    int key = input.kind == INPUT_KEY ? input.key
              : is_typing             ? 0
                                      : frame_key_at(&screen->frame, input);
    enum action action = action_of_key(key);
    if (input.kind != INPUT_RELEASE)
        buffer_truncate(&screen->frame.notice, 0);
    time_keys_note(&screen->time, analysis);
    if (screen->help.is_shown) {
        if (input.kind != INPUT_RELEASE)
            help_act(&screen->help, action);
    } else if (screen->is_typing_search) {
        type_search(screen, key);
    } else if (is_asking_for_file(screen)) {
        export_dialog_press(&screen->export, key, &screen->frame.notice);
    } else if (screen->export.state == EXPORT_WAITING && action == ACTION_BACK) {
        screen->export.state = EXPORT_CLOSED;
    } else if (action == ACTION_QUIT) {
        return false;
    } else {
        action = key ? action : action_of_click(screen, input);
        if (action && !view_of(screen)->act(state_of(screen), &screen->stage, action))
            act(screen, action, key);
    }
    return true;
}

void screen_run(struct screen *screen)
{
    struct monitor *monitor = screen->monitor;
    for (bool goes_on = true; goes_on;) {
        monitor_catch_up(monitor);
        screen_draw(screen);
        if (monitor_schedule(monitor)) {
            refresh();
            monitor_prepare(monitor);
        }
        int descriptor;
        uint64_t due = monitor_next_turn(monitor, &descriptor);
        struct input input = terminal_read(is_searching(screen) ? 0 : due, descriptor);
        goes_on = input.kind != INPUT_GONE;
        if (goes_on && input.kind != INPUT_NONE && input.kind != INPUT_RESIZE) {
            monitor->hidden_until = 0;
            goes_on = screen_take(screen, input);
        }
    }
}
