/* Functions by self or total time. */
#include "viewer/analysis/top.h"
#include "viewer/ui/view.h"

#define NUMBERS_WIDTH 25
#define PLACE_WIDTH 22
#define PLACE_FROM_COLUMNS 100

struct top_state {
    struct top top;
    uint64_t revision;
    enum top_order order;
    int cursor, first;
    /* Once moved, the cursor stays on its function as the rows change places. */
    uint32_t followed;
};

static void deinit(void *state)
{
    top_deinit(&((struct top_state *)state)->top);
}

static void update(struct top_state *state, struct study *study)
{
    if (state->revision == study->revision)
        return;
    state->revision = study->revision;
    top_compute(&state->top, study_tree(study), state->order);
    state->cursor = 0;
    array_each (row, &state->top.rows)
        if (row->function == state->followed)
            state->cursor = (int)(row - state->top.rows.items);
}

static int name_width(struct area area)
{
    return area.columns - NUMBERS_WIDTH - (area.columns >= PLACE_FROM_COLUMNS ? PLACE_WIDTH : 0);
}

static void draw_titles(const struct top_state *state, struct area area)
{
    const char *mark = paint_symbol("\u25be", "v");
    AUTO_FREE char *titles =
        alloc_printf("  %sSELF  %sTOTAL     TIME %-*s %s", state->order == TOP_BY_SELF ? mark : " ",
                     state->order == TOP_BY_TOTAL ? mark : " ", name_width(area), "FUNCTION",
                     area.columns >= PLACE_FROM_COLUMNS ? "FILE" : "");
    paint_field(area.top, 0, area.columns, STYLE_BAR, "");
    paint_text(area.top, 0, STYLE_BAR, titles);
}

static void draw_row(struct study *study, const struct top_row *row, int y, struct area area,
                     bool is_selected)
{
    AUTO_FREE char *numbers = alloc_printf(
        "%7s %7s %8s ", text_percent(study_share(study, row->self)).text,
        text_percent(study_share(study, row->total)).text, text_duration(row->self).text);
    AUTO_BUFFER struct buffer place = {0};
    buffer_add_string(&place, " ");
    names_add_place(study->names, row->function, false, &place);
    enum style style = style_of_function(&study->feed->profile, row->function);
    int column = paint_text(y, 0, is_selected ? STYLE_SELECTED : STYLE_PLAIN, numbers);
    paint_field(y, column, name_width(area), is_selected ? STYLE_SELECTED : style,
                names_function(study->names, row->function));
    paint_field(y, column + name_width(area), PLACE_WIDTH,
                is_selected ? STYLE_SELECTED : STYLE_FAINT, buffer_text(&place));
}

static struct selection draw(void *self, struct study *study, struct area area)
{
    struct top_state *state = self;
    update(state, study);
    int count = (int)state->top.rows.count, rows = area.rows - 1;
    if (!count)
        return (struct selection){0};
    draw_titles(state, area);
    state->first = scroll_to(state->first, state->cursor, rows, count);
    for (int i = state->first; i < count && i < state->first + rows; i++)
        draw_row(study, &state->top.rows.items[i], area.top + 1 + i - state->first, area,
                 i == state->cursor);
    const struct top_row *row = &state->top.rows.items[state->cursor];
    return (struct selection){row->function, 0, row->self, row->total};
}

static bool act(void *self, struct study *study, struct area area, enum action action)
{
    struct top_state *state = self;
    update(state, study);
    state->cursor = cursor_after(action, state->cursor, (int)state->top.rows.count, area);
    if (action == ACTION_SORT) {
        state->order = state->order == TOP_BY_SELF ? TOP_BY_TOTAL : TOP_BY_SELF;
        state->revision = 0;
        state->cursor = 0;
    }
    state->followed = state->cursor ? state->top.rows.items[state->cursor].function : 0;
    return action != ACTION_BACK;
}

const struct view top_view = {
    .name = "top",
    .own_keys = ACTION_BIT(ACTION_SORT) | ACTION_BIT(ACTION_ALL_FRAMES),
    .state_size = sizeof(struct top_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
};
