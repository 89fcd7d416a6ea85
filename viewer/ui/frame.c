#include "viewer/ui/frame.h"

#include "viewer/analysis/analysis_text.h"
#include "viewer/names/labels.h"

#include <curses.h>

#define HEADER_ROWS 4
#define FOOTER_ROWS 3
#define FRAMED_FROM_ROWS 12 /* on a lower screen the view gets every row */
#define TIME_BAR_WIDTH 20

void frame_deinit(struct frame *frame)
{
    buffer_deinit(&frame->notice);
    array_deinit(&frame->hotspots);
}

struct area frame_inside(const char *warning)
{
    return LINES >= FRAMED_FROM_ROWS
               ? (struct area){HEADER_ROWS, LINES - HEADER_ROWS - FOOTER_ROWS - (warning != NULL),
                               COLS}
               : (struct area){0, LINES, COLS};
}

int frame_key_at(const struct frame *frame, struct input click)
{
    array_each (spot, &frame->hotspots)
        if (click.kind == INPUT_PRESS && spot->row == click.row && spot->left <= click.column &&
            click.column < spot->right)
            return spot->key;
    return 0;
}

/* At the right end of a row, with a gap before it. Returns the cells that are left. */
static int draw_aside(int row, enum style style, const struct buffer *text)
{
    return text->size ? paint_right(row, style, buffer_text(text)) - 2 : COLS;
}

/* The program's folder would leave no room for the script's name. */
static const char *without_folder(const char *command)
{
    const char *slash = memrchr(command, '/', strcspn(command, " "));
    return slash ? slash + 1 : command;
}

static void draw_state(const struct frame *frame, const struct analysis *analysis)
{
    struct health health = health_of(analysis->feed); /* the analysis's stands still in a pause */
    AUTO_FREE char *command = HEADER_TEXT(analysis->feed->header.command);
    int column = paint_text(0, 0, STYLE_STRONG, analysis->feed->label) + 2;
    if (analysis->feed->is_recording && !feed_is_merge(analysis->feed))
        column = paint_text(0, column, STYLE_PLAIN, "recording:") + 1;
    if (frame->is_paused)
        column = paint_text(0, column, STYLE_WARNING, "PAUSED") + 2;
    if (!frame->is_paused || health.state != RING_LIVE)
        column = 2 + paint_text(0, column,
                                health.state == RING_LIVE       ? STYLE_GOOD
                                : health.state == RING_FINISHED ? STYLE_STRONG
                                                                : STYLE_WARNING,
                                health.state_text);
    AUTO_BUFFER struct buffer progress = {0};
    work_queue_add_progress(names_work_queue(analysis->names), &progress);
    paint_field(0, column, draw_aside(0, STYLE_CPU_WAIT, &progress) - column, STYLE_PLAIN,
                without_folder(command));
}

/* Where the window lies in all that is known. */
static void draw_time_bar(const struct analysis *analysis, int row)
{
    struct window known = analysis->health.known;
    uint64_t step = window_length(known) / TIME_BAR_WIDTH;
    for (int i = 0; i < TIME_BAR_WIDTH; i++) {
        struct window cell = {known.from + i * step, known.from + (i + 1) * step};
        bool is_shown = window_length(window_overlap(cell, analysis->window));
        paint_text(row, COLS - TIME_BAR_WIDTH + i, is_shown ? STYLE_GOOD : STYLE_FAINT,
                   is_shown ? paint_symbol("\u2501", "=") : paint_symbol("\u2500", "-"));
    }
}

/* The current view and those that share its digit always have their names, and the others for as
 * long as there is room. Returns the column after them. */
static int lay_out_tabs(struct frame *frame, int row, size_t named, bool draws)
{
    int column = 0;
    for (size_t i = 0; i < view_count; i++) {
        int digit = view_digit(i);
        bool is_near = digit == view_digit(frame->view),
             has_digit = !i || digit != view_digit(i - 1);
        bool has_name = is_near || (has_digit ? i < named : named > view_count);
        AUTO_FREE char *tab =
            alloc_printf("%.*s%s%s", has_digit, (char[]){(char)digit},
                         has_digit && has_name ? " " : "", has_name ? views[i]->name : "");
        int right = column + (int)strlen(tab);
        if (draws) {
            paint_text(row, column, i == frame->view ? STYLE_SELECTED : STYLE_PLAIN, tab);
            array_push(&frame->hotspots,
                       (struct hotspot){row, column, right, KEY_OF_VIEW + (int)i});
        }
        column = *tab ? right + 1 +
                            (named > view_count && i + 1 < view_count && digit != view_digit(i + 1))
                      : column;
    }
    return column - 1;
}

static void draw_tabs(struct frame *frame, int row)
{
    size_t named = view_count + 1;
    while (named && lay_out_tabs(frame, row, named, false) > COLS)
        named--;
    lay_out_tabs(frame, row, named, true);
}

static void add_search(const struct stage *stage, const struct view *view, struct buffer *out)
{
    const struct search *search = &stage->search;
    if (!search->pattern.text)
        return;
    buffer_add_string(out, "/");
    text_add_clean(out, span_of_string(search->pattern.text));
    if (!view->shows_functions)
        return;
    if (!search->is_complete)
        buffer_add_string(out, ": searching");
    else if (!search->matches.count)
        buffer_add_string(out, ": in no function's name");
    else
        buffer_printf(out, ": %s in %zu place%s",
                      text_percent(analysis_share(stage->analysis, search->total)).text,
                      search->matches.count, search->matches.count == 1 ? "" : "s");
}

static void draw_header(struct frame *frame, const struct stage *stage)
{
    const struct analysis *analysis = stage->analysis;
    draw_state(frame, analysis);
    AUTO_BUFFER struct buffer summary = {0};
    health_add_summary(&analysis->health, &summary);
    int end = paint_text(1, 0, analysis->health.dropped ? STYLE_WARNING : STYLE_PLAIN,
                         buffer_text(&summary));
    if (time_is_chosen(analysis->query.time) && end + TIME_BAR_WIDTH < COLS)
        draw_time_bar(analysis, 1);
    draw_tabs(frame, 2);

    AUTO_BUFFER struct buffer scope = {0};
    AUTO_BUFFER struct buffer search = {0};
    analysis_add_scope(analysis, &scope);
    add_search(stage, views[frame->view], &search);
    bool is_narrowed = analysis->query.filter.ranges.count || analysis->grep.pattern.text ||
                       time_is_chosen(analysis->query.time) || analysis->base;
    paint_field(3, 0, draw_aside(3, STYLE_MATCH, &search), is_narrowed ? STYLE_STRONG : STYLE_FAINT,
                buffer_text(&scope));
}

static void add_title(const struct stage *stage, struct buffer *out)
{
    const struct profile *profile = &stage->analysis->feed->profile;
    const struct selection *selection = &stage->selection;
    if (selection->function) {
        names_add_full(stage->analysis->names, selection->function, out);
    } else if (selection->thread) {
        AUTO_FREE char *thread = label_of_thread(profile, selection->thread);
        AUTO_FREE char *process =
            label_of_process(profile, profile->threads.items[selection->thread].process);
        if (!selection->is_process)
            buffer_printf(out, "%s of ", thread);
        buffer_add_string(out, process);
    }
}

static void add_facts(const struct stage *stage, struct buffer *out)
{
    struct analysis *analysis = stage->analysis;
    const struct profile *profile = &analysis->feed->profile;
    const struct selection *selection = &stage->selection;
    if (!weights_are_empty(&selection->weights)) {
        weights_add_words(&selection->weights, analysis, out);
        buffer_add_string(out, "  ");
    }
    if (selection->function) {
        /* The end of a path says the most. */
        size_t numbers = out->size;
        names_add_place(analysis->names, selection->function, true, out);
        if (paint_width(buffer_text(out)) > COLS) {
            buffer_truncate(out, numbers);
            names_add_place(analysis->names, selection->function, false, out);
        }
    } else if (selection->thread) {
        uint32_t process = profile->threads.items[selection->thread].process;
        text_add_clean(out, profile->strings.items[profile->processes.items[process].command]);
    }
}

/* Returns the column after it; or leaves it out, if it would pass `limit`. */
static int draw_key(struct frame *frame, enum action action, int column, int limit)
{
    const struct binding *binding = &bindings[action];
    const char *label = action == ACTION_PAUSE && frame->is_paused ? "resume" : binding->label;
    AUTO_BUFFER struct buffer name = {0};
    key_add_name(binding->keys[0], &name);
    int row = LINES - 1, right = column + (int)name.size + 1 + paint_width(label);
    array_each (spot, &frame->hotspots)
        if (spot->key == binding->keys[0])
            return column;
    if (right > limit)
        return column;
    paint_text(row, paint_text(row, column, STYLE_STRONG, buffer_text(&name)) + 1, STYLE_BAR,
               label);
    array_push(&frame->hotspots, (struct hotspot){row, column, right, binding->keys[0]});
    return right + 1;
}

static void draw_key_bar(struct frame *frame, const struct stage *stage)
{
    static const enum action everywhere[] = {ACTION_PAUSE,  ACTION_WINDOW,   ACTION_REWIND,
                                             ACTION_SEARCH, ACTION_EXPORT,   ACTION_MODE,
                                             ACTION_RESET,  ACTION_BASELINE, ACTION_NEXT_VIEW};
    const struct view *view = views[frame->view];
    int column = 0, limit = COLS - (int)strlen(" ? help q quit");
    if (stage->search.pattern.text) {
        column = draw_key(frame, ACTION_NEXT_MATCH, column, limit);
        column = draw_key(frame, ACTION_GREP, column, limit);
    }
    if (stage->analysis->query.time.to)
        column = draw_key(frame, ACTION_BACK, column, limit);
    for (size_t i = 0; i < COUNT_OF(view->bar) && view->bar[i]; i++)
        column = draw_key(frame, view->bar[i], column, limit);
    for (size_t i = 0; i < COUNT_OF(everywhere); i++)
        column = draw_key(frame, everywhere[i], column, limit);
    draw_key(frame, ACTION_QUIT, draw_key(frame, ACTION_HELP, column, COLS), COLS);
}

void frame_draw(struct frame *frame, struct stage *stage, const char *warning)
{
    frame->hotspots.count = 0;
    if (LINES < FRAMED_FROM_ROWS)
        return;
    draw_header(frame, stage);
    int row = LINES - FOOTER_ROWS;
    if (warning)
        paint_text(row - 1, 0, STYLE_WARNING, warning);
    if (!stage->title.size)
        add_title(stage, &stage->title);
    if (!stage->facts.size)
        add_facts(stage, &stage->facts);
    paint_field(row, 0, draw_aside(row, STYLE_FAINT, &stage->aside), STYLE_STRONG,
                buffer_text(&stage->title));
    paint_text(row + 1, 0, frame->notice.size ? STYLE_CPU_WAIT : STYLE_FAINT,
               buffer_text(frame->notice.size ? &frame->notice : &stage->facts));
    draw_key_bar(frame, stage);
}
