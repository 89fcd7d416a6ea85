/* Functions, lines or libraries by self or total time, with the callers and callees of one. */
#include "viewer/analysis/top.h"
#include "viewer/widgets/list.h"

#define PLACE_WIDTH 22
#define PLACE_FROM_COLUMNS 100
#define NEIGHBOURS_FROM_ROWS 12
#define NEIGHBOUR_ROWS_MAX 9

struct top_state {
    struct top top;
    uint64_t revision;
    enum top_order order;
    struct list list;
    /* Once moved, the cursor stays on its row as the rows change places. */
    bool is_following;
    uint64_t followed;

    bool hides_neighbours;
    struct top_rows neighbours[2]; /* by side */
    int neighbours_of;             /* the row, plus one */
    struct area neighbours_area;
};

static void deinit(void *self)
{
    struct top_state *state = self;
    top_deinit(&state->top);
    array_deinit(&state->neighbours[TOP_CALLERS]);
    array_deinit(&state->neighbours[TOP_CALLEES]);
}

static void go_to(struct top_state *state, uint64_t key)
{
    array_each (row, &state->top.rows)
        if (row->key == key)
            state->list.cursor = (int)(row - state->top.rows.items);
}

static void follow_cursor(struct top_state *state, bool even_at_the_top)
{
    state->is_following = state->list.count && (state->list.cursor || even_at_the_top);
    state->followed = state->is_following ? state->top.rows.items[state->list.cursor].key : 0;
}

static void update(struct top_state *state, struct stage *stage)
{
    struct analysis *analysis = stage->analysis;
    if (state->revision == analysis->revision)
        return;
    state->revision = analysis->revision;
    top_compute(&state->top, analysis, stage->arrangement.top, state->order);
    state->list.count = (int)state->top.rows.count;
    state->list.cursor = state->neighbours_of = 0;
    if (state->is_following)
        go_to(state, state->followed);
}

static const struct top_rows *neighbours(struct top_state *state, enum top_side side)
{
    for (int each = 0; state->neighbours_of != state->list.cursor + 1 && each < 2; each++)
        top_neighbours(&state->top, state->top.rows.items[state->list.cursor].key, each,
                       &state->neighbours[each]);
    state->neighbours_of = state->list.cursor + 1;
    return &state->neighbours[side];
}

static bool row_matches(const struct top *top, struct stage *stage, const struct top_row *row)
{
    if (top->grouping == TOP_BY_FUNCTION || !stage->search.pattern.text)
        return search_matches(&stage->search, stage->analysis->names, row->function);
    AUTO_BUFFER struct buffer name = {0};
    top_add_name(top, row, &name);
    return pattern_matches(&stage->search.pattern, buffer_text(&name));
}

static void draw_name(const struct top *top, struct stage *stage, const struct top_row *row,
                      struct area at, int column, bool is_selected)
{
    AUTO_BUFFER struct buffer name = {0};
    top_add_name(top, row, &name);
    enum style style = is_selected ? STYLE_SELECTED
                       : row_matches(top, stage, row)
                           ? STYLE_MATCH
                           : style_of_time(top->tree->profile, row->function, &row->weights);
    paint_field(at.top, column, at.columns - column, style, buffer_text(&name));
}

static int place_column(const struct top_state *state, struct area area)
{
    bool has_place = area.columns >= PLACE_FROM_COLUMNS && state->top.grouping != TOP_BY_LIBRARY;
    return area.columns - (has_place ? PLACE_WIDTH : 0);
}

static void draw_titles(const struct top_state *state, const struct analysis *analysis,
                        struct area area)
{
    const char *mark = paint_symbol("\u25be", "v");
    AUTO_BUFFER struct buffer titles = {0};
    weights_add_titles(weights_columns_for(analysis, false),
                       state->order == TOP_BY_SELF ? mark : " ",
                       state->order == TOP_BY_TOTAL ? mark : " ", &titles);
    buffer_printf(&titles, " %s", top_grouping_titles[state->top.grouping]);
    paint_field(area.top, 0, area.columns, STYLE_BAR, buffer_text(&titles));
    paint_text(area.top, place_column(state, area), STYLE_BAR, " FILE");
}

static void draw_row(const struct top_state *state, struct stage *stage, int index)
{
    const struct top_row *row = &state->top.rows.items[index];
    bool is_selected = index == state->list.cursor;
    struct area at = {list_screen_row(&state->list, index), 1, place_column(state, stage->area)};
    int column = view_paint_weights(at.top, &row->weights, stage->analysis,
                                    weights_columns_for(stage->analysis, false), is_selected);
    draw_name(&state->top, stage, row, at, column, is_selected);
    AUTO_BUFFER struct buffer place = {0};
    buffer_add_string(&place, " ");
    names_add_place(stage->analysis->names, row->function, false, &place);
    paint_field(at.top, at.columns, PLACE_WIDTH, is_selected ? STYLE_SELECTED : STYLE_FAINT,
                buffer_text(&place));
}

static void draw_neighbours(struct top_state *state, struct stage *stage, enum top_side side)
{
    struct area area = state->neighbours_area;
    const struct top_rows *rows = neighbours(state, side);
    int half = area.columns / 2, left = side == TOP_CALLERS ? 0 : half;
    int right = side == TOP_CALLERS ? half - 1 : area.columns, shown = area.rows - 1;
    AUTO_BUFFER struct buffer title = {0};
    buffer_printf(&title, "  TOTAL %s", side == TOP_CALLERS ? "CALLERS" : "CALLEES");
    if (rows->count > (size_t)shown)
        buffer_printf(&title, " (%d of %zu)", shown, rows->count);
    paint_field(area.top, left, area.columns, STYLE_BAR, buffer_text(&title));
    if (!rows->count)
        paint_text(area.top + 1, left, STYLE_FAINT, "        none");
    for (int i = 0; i < shown && (size_t)i < rows->count; i++) {
        AUTO_FREE char *share = alloc_printf(
            "%7s ",
            text_percent(analysis_share(stage->analysis, rows->items[i].weights.total)).text);
        struct area at = {area.top + 1 + i, 1, right};
        draw_name(&state->top, stage, &rows->items[i], at,
                  paint_text(at.top, left, STYLE_PLAIN, share), false);
    }
}

static void draw(void *self, struct stage *stage)
{
    struct top_state *state = self;
    struct area area = stage->area;
    update(state, stage);
    if (!state->list.count)
        return;
    bool has_neighbours =
        !state->hides_neighbours && !stage->shows_detail && area.rows >= NEIGHBOURS_FROM_ROWS;
    state->neighbours_area = area_take_bottom(
        &area, has_neighbours ? (int)min_u64(area.rows / 3, NEIGHBOUR_ROWS_MAX) : 0);
    if (area.rows > 1)
        draw_titles(state, stage->analysis, area_take_top(&area, 1));
    for (int end = list_show(&state->list, area), i = state->list.first; i < end; i++)
        draw_row(state, stage, i);
    for (int side = 0; has_neighbours && side < 2; side++)
        draw_neighbours(state, stage, side);

    const struct top_row *row = &state->top.rows.items[state->list.cursor];
    stage->selection.weights = row->weights;
    stage->selection.frame = state->top.grouping == TOP_BY_LINE ? row->frame : 0;
    if (state->top.grouping == TOP_BY_LIBRARY)
        top_add_name(&state->top, row, &stage->title);
    else
        stage->selection.function = row->function;
}

static void go_to_neighbour(struct top_state *state, enum top_side side, size_t index)
{
    if (state->list.count && index < neighbours(state, side)->count)
        go_to(state, neighbours(state, side)->items[index].key);
    follow_cursor(state, true);
}

static bool act(void *self, struct stage *stage, enum action action)
{
    struct top_state *state = self;
    struct arrangement *arrangement = &stage->arrangement;
    update(state, stage);
    if (action == ACTION_SORT || action == ACTION_GROUP) {
        state->order = (state->order + (action == ACTION_SORT)) % 2;
        arrangement->top = (arrangement->top + (action == ACTION_GROUP)) % TOP_GROUPINGS;
        state->revision = state->is_following = 0;
    } else if (action == ACTION_LEFT || action == ACTION_RIGHT) {
        go_to_neighbour(state, action == ACTION_LEFT ? TOP_CALLERS : TOP_CALLEES, 0);
    } else if (action == ACTION_CALLERS) {
        state->hides_neighbours = !state->hides_neighbours && !stage->shows_detail;
        stage->shows_detail = false;
    } else if (list_move(&state->list, action)) {
        follow_cursor(state, false);
    } else {
        if (action == ACTION_DETAIL)
            follow_cursor(state, true);
        return false;
    }
    return true;
}

static enum action click(void *self, struct stage *stage, struct input click)
{
    struct top_state *state = self;
    update(state, stage);
    int row = click.row - state->neighbours_area.top - 1;
    if (click.kind != INPUT_PRESS)
        return ACTION_NONE;
    if (click.row == stage->area.top)
        return ACTION_SORT;
    if (row >= 0 && row < state->neighbours_area.rows - 1)
        go_to_neighbour(state, click.column < stage->area.columns / 2 ? TOP_CALLERS : TOP_CALLEES,
                        row);
    enum action action = list_click(&state->list, click);
    follow_cursor(state, true);
    return action;
}

struct finder {
    const struct top *top;
    struct stage *stage;
};

static bool index_matches(void *context, int index)
{
    const struct finder *finder = context;
    return row_matches(finder->top, finder->stage, &finder->top->rows.items[index]);
}

static void find(void *self, struct stage *stage, int direction)
{
    struct top_state *state = self;
    update(state, stage);
    list_find(&state->list, direction, index_matches, &(struct finder){&state->top, stage});
    follow_cursor(state, true);
}

const struct view top_view = {
    .name = "top",
    .bar = {ACTION_ENTER, ACTION_DETAIL, ACTION_SORT, ACTION_GROUP, ACTION_SEARCH},
    .shows_functions = true,
    .state_size = sizeof(struct top_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
    .click = click,
    .find = find,
};
