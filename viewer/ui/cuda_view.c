/* Calls of the CUDA driver by call, kernel or line; and the arguments and stacks behind a row. */
#include "viewer/views/driver_text.h"
#include "viewer/widgets/list.h"

#define VARIANTS_SHOWN 8

enum detail_kind {
    DETAIL_VARIANT,
    DETAIL_STACK,
    DETAIL_FRAME
};

struct detail_line {
    enum detail_kind kind;
    uint32_t item; /* an index, or the frame */
};

struct cuda_state {
    struct driver_table table;
    enum driver_grouping grouping;
    uint64_t revision;
    struct list in_table, in_detail;
    uint64_t followed; /* the key of the cursor's row, once it has moved or been opened */

    bool is_open;
    struct call_tree tree;
    struct call_tally *variants;
    struct driver_row *stacks;
    ARRAY(struct detail_line) lines;
};

static void close_row(struct cuda_state *state)
{
    call_tree_deinit(&state->tree);
    free(state->variants);
    free(state->stacks);
    state->variants = NULL;
    state->stacks = NULL;
    array_deinit(&state->lines);
}

static void deinit(void *self)
{
    struct cuda_state *state = self;
    close_row(state);
    driver_table_deinit(&state->table);
}

static void open_row(struct cuda_state *state, struct analysis *analysis,
                     const struct driver_row *row)
{
    size_t variants, stacks;
    analysis_start_tree(analysis, &state->tree, true);
    state->variants = driver_row_variants(&state->table, row, &variants);
    state->stacks = driver_row_stacks(&state->table, row, &state->tree, &stacks);
    for (uint32_t i = 0; i < variants && i < VARIANTS_SHOWN; i++)
        array_push(&state->lines, (struct detail_line){DETAIL_VARIANT, i});
    const struct call *calls = state->tree.calls.items;
    for (uint32_t i = 0; i < stacks; i++) {
        array_push(&state->lines, (struct detail_line){DETAIL_STACK, i});
        for (uint32_t call = state->stacks[i].key; call != CALL_ROOT; call = calls[call].parent)
            array_push(&state->lines, (struct detail_line){DETAIL_FRAME, calls[call].frame});
    }
}

static void update(struct cuda_state *state, struct analysis *analysis)
{
    if (state->revision == analysis->revision)
        return;
    state->revision = analysis->revision;
    driver_table_compute(&state->table, analysis, state->grouping);
    close_row(state);
    const struct driver_row *followed = NULL;
    array_each (row, &state->table.rows)
        followed = row->key == state->followed ? row : followed;
    state->in_table.cursor = followed ? (int)(followed - state->table.rows.items) : 0;
    state->is_open = state->is_open && followed;
    if (state->is_open)
        open_row(state, analysis, followed);
    state->in_table.count = (int)state->table.rows.count;
    state->in_detail.count = (int)state->lines.count;
}

/* Returns what is left of the area. */
static struct area draw_preface(const struct analysis *analysis, struct area area)
{
    AUTO_BUFFER struct buffer text = {0};
    driver_add_preface(analysis, &text);
    int used = 0;
    for (char *rest = text.data; *rest && used < area.rows / 2; used++)
        paint_field(area.top + used, 0, area.columns, used ? STYLE_PLAIN : STYLE_FAINT,
                    strsep(&rest, "\n"));
    return (struct area){area.top + used, area.rows - used, area.columns};
}

static enum style describe_row(void *self, struct analysis *analysis, int index, struct buffer *out)
{
    const struct cuda_state *state = self;
    driver_row_add_text(&state->table.rows.items[index], analysis, state->grouping, out);
    return STYLE_PLAIN;
}

static enum style describe_line(void *self, struct analysis *analysis, int index,
                                struct buffer *out)
{
    const struct cuda_state *state = self;
    const struct detail_line *line = &state->lines.items[index];
    const struct profile *profile = &analysis->feed->profile;
    if (line->kind == DETAIL_FRAME) {
        buffer_printf(out, "    %s", names_frame(analysis->names, line->item));
        return style_of_function(profile, profile->frames.items[line->item].function);
    }
    if (line->kind == DETAIL_STACK) {
        driver_row_add_amounts(&state->stacks[line->item], out);
        buffer_add_string(out, ", from:");
        return STYLE_STRONG;
    }
    driver_variant_add_text(&state->variants[line->item],
                            state->table.rows.items[state->in_table.cursor].is_estimated, out);
    return STYLE_PLAIN;
}

static struct list *list_of(struct cuda_state *state, struct analysis *analysis)
{
    update(state, analysis);
    return state->is_open ? &state->in_detail : &state->in_table;
}

static struct lines lines_of(struct cuda_state *state, struct stage *stage)
{
    return (struct lines){state->is_open ? describe_line : describe_row, state, stage};
}

/* The footer has room for the name that the table cuts. */
static void select_row(const struct cuda_state *state, struct stage *stage)
{
    const struct driver_row *row = &state->table.rows.items[state->in_table.cursor];
    const struct detail_line *line =
        state->is_open && state->lines.count ? &state->lines.items[state->in_detail.cursor] : NULL;
    uint32_t frame = !line ? row->subject.frame : line->kind == DETAIL_FRAME ? line->item : 0;
    stage->selection.frame = frame;
    stage->selection.function = frame ? names_function_of(stage->analysis->names, frame) : 0;
    if (line)
        return;
    driver_row_add_title(row, stage->analysis, state->grouping, &stage->title);
    driver_row_add_amounts(row, &stage->facts);
}

static void draw(void *self, struct stage *stage)
{
    struct cuda_state *state = self;
    struct analysis *analysis = stage->analysis;
    struct list *list = list_of(state, analysis);
    struct area area = draw_preface(analysis, stage->area);
    AUTO_BUFFER struct buffer title = {0};
    if (state->is_open) {
        const struct driver_row *row = &state->table.rows.items[state->in_table.cursor];
        driver_row_add_name(row, analysis, state->grouping, &title);
        buffer_add_string(&title, ": ");
        driver_row_add_amounts(row, &title);
    } else {
        buffer_add_string(&title, driver_table_titles[state->grouping]);
    }
    if (area.rows > 1)
        paint_field(area_take_top(&area, 1).top, 0, area.columns, STYLE_BAR, buffer_text(&title));
    list_draw_lines(list, area, lines_of(state, stage));
    if (state->table.rows.count)
        select_row(state, stage);
    else
        view_say(area, driver_why_empty(analysis, state->grouping));
}

static void follow_cursor(struct cuda_state *state)
{
    int cursor = state->in_table.cursor;
    state->followed = cursor || state->is_open ? state->table.rows.items[cursor].key : 0;
}

static bool act(void *self, struct stage *stage, enum action action)
{
    struct cuda_state *state = self;
    struct list *list = list_of(state, stage->analysis);
    if (action == ACTION_GROUP) {
        state->grouping = (state->grouping + 1) % DRIVER_GROUPINGS;
        state->revision = state->followed = 0;
        return true;
    }
    if (action == (state->is_open ? ACTION_BACK : ACTION_ENTER) && state->table.rows.count) {
        state->is_open = !state->is_open;
        state->in_detail = (struct list){0};
        state->revision = 0;
    } else if (!list_move(list, action)) {
        return false;
    }
    follow_cursor(state);
    return true;
}

static enum action click(void *self, struct stage *stage, struct input click)
{
    enum action action = list_click(list_of(self, stage->analysis), click);
    follow_cursor(self);
    return action;
}

static void find(void *self, struct stage *stage, int direction)
{
    struct list *list = list_of(self, stage->analysis);
    list_find_line(list, direction, lines_of(self, stage));
    follow_cursor(self);
}

const struct view cuda_view = {
    .name = "cuda",
    .bar = {ACTION_ENTER, ACTION_BACK, ACTION_GROUP, ACTION_DETAIL},
    .state_size = sizeof(struct cuda_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
    .click = click,
    .find = find,
};
