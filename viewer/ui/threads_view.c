/* Each process and thread, with its time by state and what it is doing at the window's end. */
#include "viewer/analysis/analysis_text.h"
#include "viewer/analysis/thread_list.h"
#include "viewer/widgets/list.h"

struct threads_state {
    struct thread_table table;
    uint64_t revision;
    struct list list;
};

static void deinit(void *state)
{
    thread_table_deinit(&((struct threads_state *)state)->table);
}

static void update(struct threads_state *state, const struct analysis *analysis)
{
    if (state->revision == analysis->revision)
        return;
    /* Once moved, the cursor stays on its row as rows change places. */
    struct thread_row followed =
        state->list.cursor ? state->table.rows.items[state->list.cursor] : (struct thread_row){0};
    state->revision = analysis->revision;
    thread_table_compute(&state->table, analysis);
    state->list.count = (int)state->table.rows.count;
    state->list.cursor = 0;
    array_each (row, &state->table.rows)
        if (row->thread == followed.thread && row->kind == followed.kind)
            state->list.cursor = (int)(row - state->table.rows.items);
}

static enum style describe_row(void *self, struct analysis *analysis, int index, struct buffer *out)
{
    const struct thread_row *row = &((struct threads_state *)self)->table.rows.items[index];
    thread_row_add_text(row, analysis, out);
    if (row->kind == ROW_PROCESS)
        return STYLE_STRONG;
    bool has_ended =
        analysis->snapshot.threads.items[row->thread].activity.state == RING_THREAD_GONE;
    return row->kind == ROW_PARKED || has_ended ? STYLE_FAINT : STYLE_PLAIN;
}

static void draw(void *self, struct stage *stage)
{
    struct threads_state *state = self;
    struct area area = stage->area;
    update(state, stage->analysis);
    if (!state->list.count) {
        view_say(area, analysis_why_empty(stage->analysis));
        return;
    }
    if (area.rows > 1)
        paint_field(area_take_top(&area, 1).top, 0, area.columns, STYLE_BAR, thread_table_titles);
    list_draw_lines(&state->list, area, (struct lines){describe_row, state, stage});
    stage->selection.thread = state->table.rows.items[state->list.cursor].thread;
    stage->selection.is_process = state->table.rows.items[state->list.cursor].kind != ROW_THREAD;
}

static struct list *list_of(void *self, const struct stage *stage)
{
    update(self, stage->analysis);
    return &((struct threads_state *)self)->list;
}

static bool act(void *self, struct stage *stage, enum action action)
{
    return list_move(list_of(self, stage), action);
}

static enum action click(void *self, struct stage *stage, struct input click)
{
    return list_click(list_of(self, stage), click);
}

static void find(void *self, struct stage *stage, int direction)
{
    list_find_line(list_of(self, stage), direction, (struct lines){describe_row, self, stage});
}

const struct view threads_view = {
    .name = "threads",
    .bar = {ACTION_ENTER, ACTION_FILTER, ACTION_ALL_THREADS, ACTION_SEARCH},
    .state_size = sizeof(struct threads_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
    .click = click,
    .find = find,
};
