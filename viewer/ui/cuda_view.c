/* Calls of the CUDA driver by call, kernel or line; and the arguments and stacks behind a row. */
#include "viewer/analysis/driver_text.h"
#include "viewer/ui/view.h"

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

struct list_place {
    int cursor, first;
};

struct cuda_state {
    struct driver_table table;
    enum driver_grouping grouping;
    uint64_t revision;
    struct list_place in_table, in_detail;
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

static void open_row(struct cuda_state *state, struct study *study, const struct driver_row *row)
{
    size_t variants, stacks;
    call_tree_init(&state->tree, &study->feed->profile, study->names,
                   (struct call_tree_options){study->choice.all_frames, .by_line = true});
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

static void update(struct cuda_state *state, struct study *study)
{
    if (state->revision == study->revision)
        return;
    state->revision = study->revision;
    driver_table_compute(&state->table, study, state->grouping);
    close_row(state);
    const struct driver_row *followed = NULL;
    array_each (row, &state->table.rows)
        followed = row->key == state->followed ? row : followed;
    state->in_table.cursor = followed ? (int)(followed - state->table.rows.items) : 0;
    state->is_open = state->is_open && followed;
    if (state->is_open)
        open_row(state, study, followed);
}

/* Returns what is left of the area. */
static struct area draw_preface(const struct study *study, struct area area)
{
    AUTO_BUFFER struct buffer text = {0};
    driver_add_preface(study, &text);
    int used = 0;
    for (char *rest = text.data; *rest && used < area.rows / 2; used++)
        paint_field(area.top + used, 0, area.columns, used ? STYLE_PLAIN : STYLE_FAINT,
                    strsep(&rest, "\n"));
    return (struct area){area.top + used, area.rows - used, area.columns};
}

static void draw_table(struct cuda_state *state, struct study *study, struct area area)
{
    struct list_place *place = &state->in_table;
    int count = (int)state->table.rows.count, rows = area.rows - 1;
    paint_field(area.top, 0, area.columns, STYLE_BAR, driver_table_titles[state->grouping]);
    if (!count)
        paint_text(area.top + 1 + rows / 3, 2, STYLE_PLAIN,
                   driver_why_empty(study, state->grouping));
    place->first = scroll_to(place->first, place->cursor, rows, count);
    for (int i = place->first; i < count && i < place->first + rows; i++) {
        AUTO_BUFFER struct buffer text = {0};
        driver_row_add_text(&state->table.rows.items[i], study, state->grouping, &text);
        paint_field(area.top + 1 + i - place->first, 0, area.columns,
                    i == place->cursor ? STYLE_SELECTED : STYLE_PLAIN, buffer_text(&text));
    }
}

static enum style describe_line(const struct cuda_state *state, struct study *study,
                                const struct detail_line *line, struct buffer *out)
{
    const struct profile *profile = &study->feed->profile;
    if (line->kind == DETAIL_FRAME) {
        buffer_printf(out, "    %s", names_frame(study->names, line->item));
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

static void draw_detail(struct cuda_state *state, struct study *study, struct area area)
{
    const struct driver_row *row = &state->table.rows.items[state->in_table.cursor];
    AUTO_BUFFER struct buffer title = {0};
    driver_row_add_name(row, study, state->grouping, &title);
    buffer_add_string(&title, ": ");
    driver_row_add_amounts(row, &title);
    paint_field(area.top, 0, area.columns, STYLE_BAR, buffer_text(&title));

    struct list_place *place = &state->in_detail;
    int count = (int)state->lines.count, rows = area.rows - 1;
    place->cursor = cursor_after(ACTION_NONE, place->cursor, count, area);
    place->first = scroll_to(place->first, place->cursor, rows, count);
    for (int i = place->first; i < count && i < place->first + rows; i++) {
        AUTO_BUFFER struct buffer text = {0};
        enum style style = describe_line(state, study, &state->lines.items[i], &text);
        paint_field(area.top + 1 + i - place->first, 0, area.columns,
                    i == place->cursor ? STYLE_SELECTED : style, buffer_text(&text));
    }
}

static struct selection draw(void *self, struct study *study, struct area area)
{
    struct cuda_state *state = self;
    update(state, study);
    (state->is_open ? draw_detail : draw_table)(state, study, draw_preface(study, area));
    return (struct selection){0};
}

static bool act(void *self, struct study *study, struct area area, enum action action)
{
    struct cuda_state *state = self;
    update(state, study);
    if (action == ACTION_GROUP) {
        state->grouping = (state->grouping + 1) % DRIVER_GROUPINGS;
        state->revision = state->followed = 0;
    } else if (state->is_open) {
        state->is_open = action != ACTION_BACK;
        state->in_detail.cursor =
            cursor_after(action, state->in_detail.cursor, (int)state->lines.count, area);
    } else if (action == ACTION_BACK) {
        return false;
    } else if (state->table.rows.count) {
        int cursor = state->in_table.cursor =
            cursor_after(action, state->in_table.cursor, (int)state->table.rows.count, area);
        state->is_open = action == ACTION_ENTER;
        state->followed = cursor || state->is_open ? state->table.rows.items[cursor].key : 0;
        state->in_detail = (struct list_place){0};
        state->revision = state->is_open ? 0 : state->revision;
    }
    return true;
}

const struct view cuda_view = {
    .name = "cuda",
    .own_keys = ACTION_BIT(ACTION_GROUP) | ACTION_BIT(ACTION_BACK),
    .shows_threads = true,
    .opens_rows = true,
    .state_size = sizeof(struct cuda_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
};
