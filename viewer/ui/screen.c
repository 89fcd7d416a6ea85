#include "viewer/ui/screen.h"

#include "viewer/ui/detail_pane.h"
#include "viewer/ui/export_dialog.h"
#include "viewer/ui/frame.h"
#include "viewer/ui/help.h"
#include "viewer/ui/time_keys.h"
#include "viewer/widgets/prompt.h"

#include <curses.h>

#define SEARCH_SLICE (5 * MILLISECOND)

struct screen {
    struct stage stage;
    struct frame frame;
    ARRAY(void *) states; /* by view */
    struct detail_pane detail;
    struct help help;
    struct export_dialog export;
    struct time_keys time;
    uint32_t filtered_thread; /* the one that the filter was made from */

    struct buffer query;
    bool is_typing_query;
    bool owes_jump; /* to a match, once the search is complete */
    int jump;
};

static const struct view *view_of(const struct screen *screen)
{
    return views[screen->frame.view];
}

static void pin_ids(void *self, struct pins *pins)
{
    const struct screen *screen = self;
    id_set_add(&pins->threads, screen->filtered_thread);
}

static void renumber(void *self, const struct renumbering *new)
{
    struct screen *screen = self;
    screen->filtered_thread = new->threads[screen->filtered_thread];
    screen->stage.selection = (struct selection){0};
    search_forget(&screen->stage.search);
}

struct screen *screen_create(struct analysis *analysis, struct arrangement arrangement)
{
    struct screen *screen = alloc_zeroed(sizeof(*screen));
    screen->stage.analysis = analysis;
    screen->stage.arrangement = arrangement;
    screen->stage.area = frame_inside(NULL);
    profile_add_id_user(&analysis->feed->profile, (struct id_user){pin_ids, renumber, screen});
    while (arrangement_needs_functions(arrangement, analysis) && !view_of(screen)->shows_functions)
        screen->frame.view++;
    for (size_t i = 0; i < view_count; i++)
        array_push(&screen->states, alloc_zeroed(views[i]->state_size));
    return screen;
}

void screen_destroy(struct screen *screen)
{
    profile_remove_id_user(&screen->stage.analysis->feed->profile, screen);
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
    buffer_deinit(&screen->query);
    frame_deinit(&screen->frame);
    detail_pane_deinit(&screen->detail);
    export_dialog_deinit(&screen->export);
    free(screen);
}

static void *state_of(const struct screen *screen)
{
    return screen->states.items[screen->frame.view];
}

void screen_poll(struct screen *screen)
{
    feed_poll(screen->stage.analysis->feed);
    analysis_follow_thinning(screen->stage.analysis);
}

void screen_update(struct screen *screen)
{
    if (!screen->frame.is_paused)
        analysis_refresh(screen->stage.analysis);
}

bool screen_is_busy(const struct screen *screen)
{
    const struct search *search = &screen->stage.search;
    return !screen->help.is_shown && view_of(screen)->shows_functions && search->pattern.text &&
           !search->is_complete;
}

static void go_on_searching(struct screen *screen)
{
    if (view_of(screen)->shows_functions)
        search_advance(&screen->stage.search, screen->stage.analysis, clock_now() + SEARCH_SLICE);
    if (!screen->owes_jump || screen_is_busy(screen))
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
    return screen->export.state == EXPORT_WAITING || !analysis->query.queue ||
           (shows_lines && names_have_any_source(analysis->names));
}

void screen_draw(struct screen *screen)
{
    struct analysis *analysis = screen->stage.analysis;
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
    if (screen->is_typing_query)
        prompt_draw(LINES - 1, "Search", &screen->query, "Enter: keep  Esc: cancel");
    else if (is_asking_for_file(screen))
        export_dialog_draw(&screen->export, LINES - 1);
}

static void jump_to_match(struct screen *screen, int direction)
{
    screen->jump = screen->owes_jump && direction ? screen->jump : direction;
    screen->owes_jump = true;
}

static void type_query(struct screen *screen, int key)
{
    enum prompt_outcome outcome = prompt_press(&screen->query, key);
    screen->is_typing_query = outcome != PROMPT_ENTERED && outcome != PROMPT_CANCELLED;
    if (outcome == PROMPT_EDITED || outcome == PROMPT_CANCELLED)
        search_set(&screen->stage.search,
                   screen->is_typing_query ? buffer_text(&screen->query) : "");
    if (outcome == PROMPT_ENTERED)
        jump_to_match(screen, 0);
}

/* From a view that cannot zoom, Enter leads to the first that can. */
static void reveal_selection(struct screen *screen)
{
    struct selection selection = screen->stage.selection;
    if (selection.thread) {
        screen->filtered_thread = selection.thread;
        analysis_focus(screen->stage.analysis, selection.is_process ? FILTER_PID : FILTER_TID,
                       selection.thread);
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
        screen->filtered_thread = selection->thread;
    if (selection->thread || filter->ranges.count)
        analysis_focus(screen->stage.analysis, key, screen->filtered_thread);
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
        analysis_set_grep(analysis, &(struct pattern){0});
    else if (analysis->query.filter.ranges.count)
        analysis_focus(analysis, FILTER_KEYS, 0);
    else if (analysis->base && analysis->base->feed == analysis->feed)
        analysis_stop_comparing(analysis);
}

static void change_choice(struct screen *screen, enum action action)
{
    struct analysis *analysis = screen->stage.analysis;
    struct query *choice = &analysis->query;
    choice->all_frames ^= action == ACTION_ALL_FRAMES;
    choice->all_threads ^= action == ACTION_ALL_THREADS;
    if (action == ACTION_MODE && !analysis_has_waits(analysis))
        buffer_add_string(&screen->frame.notice,
                          "There is only CPU time: the agent ran with -e cpu.");
    else if (action == ACTION_MODE)
        choice->mode = &modes[choice->mode == &modes[MODE_WALL] ? MODE_CPU : MODE_WALL];
    analysis_reconsider(analysis);
}

static void use_search(struct screen *screen, enum action action)
{
    struct stage *stage = &screen->stage;
    if (action == ACTION_SEARCH) {
        buffer_truncate(&screen->query, 0);
        search_set(&stage->search, "");
        screen->is_typing_query = true;
    } else if (action == ACTION_GREP &&
               (stage->search.pattern.text || stage->analysis->grep.pattern.text)) {
        analysis_set_grep(stage->analysis, &stage->search.pattern);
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

/* Going on takes us to now, which is later than the last poll. */
static void set_paused(struct screen *screen, bool is_paused)
{
    screen_poll(screen);
    screen->frame.is_paused = is_paused;
    screen_update(screen);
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
        set_paused(screen, !screen->frame.is_paused);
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
        change_choice(screen, action);
        break;
    case ACTION_FILTER:
        widen_filter(screen);
        break;
    case ACTION_EXPORT:
        export_dialog_open(&screen->export, stage->analysis);
        break;
    case ACTION_RESET:
        set_paused(screen, false);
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
    bool is_typing = screen->is_typing_query || is_asking_for_file(screen);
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
    } else if (screen->is_typing_query) {
        type_query(screen, key);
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
