/* Calls of the CUDA driver by call, kernel or line; and the arguments and stacks behind a row. */
#include "viewer/views/cuda_print.h"
#include "viewer/views/driver_text.h"

#define VARIANTS_SHOWN 8

struct cuda_state {
    struct driver_table table;
    enum driver_grouping grouping;
    uint64_t revision;
    struct list in_table, in_detail;
    uint64_t followed; /* the key of the cursor's row, once it has moved or been opened */

    bool is_open;
    struct lines detail; /* of the row that is open */
};

static void deinit(void *self)
{
    struct cuda_state *state = self;
    lines_deinit(&state->detail);
    driver_table_deinit(&state->table);
}

static void open_row(struct cuda_state *state, struct analysis *analysis,
                     const struct driver_row *row)
{
    size_t count;
    AUTO_FREE struct call_tally *variants = driver_row_variants(&state->table, row, &count);
    for (size_t i = 0; i < count && i < VARIANTS_SHOWN; i++)
        driver_variant_add_text(&variants[i], row->is_estimated,
                                &lines_add_empty(&state->detail, STYLE_PLAIN)->text);
    struct call_tree tree;
    analysis_start_tree(analysis, &tree, true);
    AUTO_FREE struct driver_row *stacks = driver_row_stacks(&state->table, row, &tree, &count);
    for (size_t i = 0; i < count; i++) {
        struct buffer *heading = &lines_add_empty(&state->detail, STYLE_STRONG)->text;
        driver_row_add_amounts(&stacks[i], heading);
        buffer_add_string(heading, ", from:");
        lines_add_frames(&state->detail, &tree, stacks[i].key);
    }
    call_tree_deinit(&tree);
}

static void update(void *self, struct view_context *context)
{
    struct cuda_state *state = self;
    struct analysis *analysis = context->analysis;
    if (state->revision == analysis->revision)
        return;
    state->revision = analysis->revision;
    driver_table_compute(&state->table, analysis, state->grouping);
    lines_clear(&state->detail, NULL);
    const struct driver_row *followed = NULL;
    array_each (row, &state->table.rows)
        followed = row->key == state->followed ? row : followed;
    state->in_table.cursor = followed ? (int)(followed - state->table.rows.items) : 0;
    state->is_open = state->is_open && followed;
    if (state->is_open)
        open_row(state, analysis, followed);
    state->in_table.count = (int)state->table.rows.count;
    state->in_detail.count = (int)state->detail.all.count;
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

static enum style write_row(void *self, struct analysis *analysis, int index, struct buffer *out)
{
    const struct cuda_state *state = self;
    if (state->is_open)
        return line_add_text(&state->detail.all.items[index], analysis, out);
    driver_row_add_text(&state->table.rows.items[index], analysis, state->grouping, out);
    return STYLE_PLAIN;
}

static struct list *list_of(struct cuda_state *state)
{
    return state->is_open ? &state->in_detail : &state->in_table;
}

/* The footer has room for the name that the table cuts. */
static void select_row(const struct cuda_state *state, struct view_context *context)
{
    const struct driver_row *row = &state->table.rows.items[state->in_table.cursor];
    const struct line *line = state->is_open && state->detail.all.count
                                  ? &state->detail.all.items[state->in_detail.cursor]
                                  : NULL;
    uint32_t frame = line ? line->frame : row->subject.frame;
    context->selection.frame = frame;
    context->selection.function = frame ? names_function_of(context->analysis->names, frame) : 0;
    if (line)
        return;
    driver_row_add_title(row, context->analysis, state->grouping, &context->title);
    driver_row_add_amounts(row, &context->facts);
}

static void draw(void *self, struct view_context *context)
{
    struct cuda_state *state = self;
    struct analysis *analysis = context->analysis;
    struct area area = draw_preface(analysis, context->area);
    AUTO_BUFFER struct buffer title = {0};
    if (state->is_open) {
        const struct driver_row *row = &state->table.rows.items[state->in_table.cursor];
        driver_row_add_name(row, analysis, state->grouping, &title);
        buffer_add_string(&title, ": ");
        driver_row_add_amounts(row, &title);
    } else {
        buffer_add_string(&title, driver_table_titles[state->grouping]);
    }
    paint_titles(&area, buffer_text(&title));
    view_draw_rows(context, list_of(state), area, write_row, state);
    if (state->table.rows.count)
        select_row(state, context);
    else
        paint_message(area, driver_why_empty(analysis, state->grouping));
}

static void follow_cursor(struct cuda_state *state)
{
    int cursor = state->in_table.cursor;
    state->followed = cursor || state->is_open ? state->table.rows.items[cursor].key : 0;
}

static bool act(void *self, struct view_context *context, enum action action)
{
    (void)context;
    struct cuda_state *state = self;
    if (action == ACTION_GROUP) {
        state->grouping = (state->grouping + 1) % DRIVER_GROUPINGS;
        state->revision = state->followed = 0;
        return true;
    }
    if (action == (state->is_open ? ACTION_BACK : ACTION_ENTER) && state->table.rows.count) {
        state->is_open = !state->is_open;
        state->in_detail = (struct list){0};
        state->revision = 0;
    } else if (!list_move(list_of(state), action)) {
        return false;
    }
    follow_cursor(state);
    return true;
}

static enum action click(void *self, struct view_context *context, struct input click)
{
    (void)context;
    enum action action = list_click(list_of(self), click);
    follow_cursor(self);
    return action;
}

static void find(void *self, struct view_context *context, int direction)
{
    view_find_row(context, list_of(self), direction, write_row, self);
    follow_cursor(self);
}

static const struct view_screen screen = {
    sizeof(struct cuda_state), deinit, update, draw, act, click, .find = find};

const struct view cuda_view = {
    .name = "cuda",
    .key = '7',
    .bar = {ACTION_ENTER, ACTION_BACK, ACTION_GROUP, ACTION_DETAIL},
    .write_text = cuda_write_text,
    .write_json = cuda_write_json,
    .screen = &screen,
};
