/* Each process and thread, with its time by state and what it is doing now. */
#include "viewer/analysis/thread_table.h"
#include "viewer/ui/view.h"

struct threads_state {
    struct thread_table table;
    uint64_t revision;
    int cursor, first;
    struct thread_row followed; /* once moved, the cursor stays on its row as rows change places */
};

static void deinit(void *state)
{
    thread_table_deinit(&((struct threads_state *)state)->table);
}

static void update(struct threads_state *state, const struct study *study)
{
    if (state->revision == study->revision)
        return;
    state->revision = study->revision;
    thread_table_compute(&state->table, study);
    state->cursor = 0;
    array_each (row, &state->table.rows)
        if (row->thread == state->followed.thread && row->kind == state->followed.kind)
            state->cursor = (int)(row - state->table.rows.items);
}

static enum style style_of_row(const struct thread_row *row, const struct study *study)
{
    if (row->kind == ROW_PROCESS)
        return STYLE_STRONG;
    bool has_ended = study->snapshot.threads.items[row->thread].activity.state == RING_THREAD_GONE;
    return row->kind == ROW_PARKED || has_ended ? STYLE_FAINT : STYLE_PLAIN;
}

static struct selection draw(void *self, struct study *study, struct area area)
{
    struct threads_state *state = self;
    update(state, study);
    int count = (int)state->table.rows.count, rows = area.rows - 1;
    paint_field(area.top, 0, area.columns, STYLE_BAR, thread_table_titles);
    state->first = scroll_to(state->first, state->cursor, rows, count);
    for (int i = state->first; i < count && i < state->first + rows; i++) {
        const struct thread_row *row = &state->table.rows.items[i];
        AUTO_BUFFER struct buffer text = {0};
        thread_row_add_text(row, study, &text);
        paint_field(area.top + 1 + i - state->first, 0, area.columns,
                    i == state->cursor ? STYLE_SELECTED : style_of_row(row, study),
                    buffer_text(&text));
    }
    return (struct selection){.thread = state->table.rows.items[state->cursor].thread};
}

static bool act(void *self, struct study *study, struct area area, enum action action)
{
    struct threads_state *state = self;
    update(state, study);
    state->cursor = cursor_after(action, state->cursor, (int)state->table.rows.count, area);
    state->followed =
        state->cursor ? state->table.rows.items[state->cursor] : (struct thread_row){0};
    return action != ACTION_BACK;
}

const struct view threads_view = {
    .name = "threads",
    .own_keys = ACTION_BIT(ACTION_FILTER) | ACTION_BIT(ACTION_ALL_THREADS),
    .shows_threads = true,
    .state_size = sizeof(struct threads_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
};
