/* How the run is going, and how far its numbers can be trusted. */
#include "viewer/views/health_text.h"
#include "viewer/widgets/list.h"

struct health_state {
    struct buffer text;
    ARRAY(const char *) lines;
    struct list list;
};

static void deinit(void *self)
{
    struct health_state *state = self;
    buffer_deinit(&state->text);
    array_deinit(&state->lines);
}

static enum style describe_line(void *self, struct analysis *analysis, int index,
                                struct buffer *out)
{
    (void)analysis;
    buffer_add_string(out, ((struct health_state *)self)->lines.items[index]);
    return STYLE_PLAIN;
}

static void draw(void *self, struct stage *stage)
{
    struct health_state *state = self;
    buffer_truncate(&state->text, 0);
    health_add_text(stage->analysis, &state->text);
    state->lines.count = 0;
    for (char *rest = state->text.data; *rest;)
        array_push(&state->lines, strsep(&rest, "\n"));
    state->list.count = (int)state->lines.count;
    struct area area = stage->area;
    struct area rest = area_take_bottom(&area, (int)sub_sat(area.rows, state->list.count + 1));
    list_draw_lines(&state->list, area, (struct lines){describe_line, state, stage});
    const char *line = state->lines.items[state->list.cursor];
    if (paint_width(line) > area.columns)
        paint_wrapped(rest, STYLE_PLAIN, line);
}

static bool act(void *self, struct stage *stage, enum action action)
{
    (void)stage;
    return list_move(&((struct health_state *)self)->list, action);
}

static enum action click(void *self, struct stage *stage, struct input click)
{
    (void)stage;
    return list_click(&((struct health_state *)self)->list, click);
}

static void find(void *self, struct stage *stage, int direction)
{
    list_find_line(&((struct health_state *)self)->list, direction,
                   (struct lines){describe_line, self, stage});
}

const struct view health_view = {
    .name = "health",
    .state_size = sizeof(struct health_state),
    .deinit = deinit,
    .draw = draw,
    .act = act,
    .click = click,
    .find = find,
};
