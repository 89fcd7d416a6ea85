#include "viewer/ui/picker.h"

#include "viewer/report/ring_list.h"
#include "viewer/widgets/list.h"

#include <curses.h>

static void draw(const struct ring_list *rings, struct list *list)
{
    struct area area = {0, LINES, COLS};
    erase();
    AUTO_BUFFER struct buffer text = {0};
    if (LINES > 4) {
        paint_text(area_take_top(&area, 1).top, 0, STYLE_STRONG,
                   "Several rings are live. Which one?");
        ring_list_add_line(rings, NULL, &text);
        paint_field(area_take_top(&area, 1).top, 0, COLS, STYLE_BAR, buffer_text(&text));
        paint_text(area_take_bottom(&area, 1).top, 0, STYLE_FAINT,
                   "Up, Down: choose  Enter: open  q: quit");
    }
    for (int end = list_show(list, area), i = list->first; i < end; i++) {
        const struct ring_entry *ring = &rings->rings.items[i];
        buffer_truncate(&text, 0);
        ring_list_add_line(rings, ring, &text);
        paint_field(list_screen_row(list, i), 0, COLS,
                    i == list->cursor                   ? STYLE_SELECTED
                    : ring_state_has_ended(ring->state) ? STYLE_FAINT
                                                        : STYLE_PLAIN,
                    buffer_text(&text));
    }
    refresh();
}

/* NULL if the user quit. */
static const struct ring_entry *ask(const struct ring_list *rings)
{
    struct list list = {.count = (int)rings->rings.count};
    for (;;) {
        draw(rings, &list);
        struct input input = terminal_read(UINT64_MAX, -1);
        enum action action =
            input.kind == INPUT_KEY ? action_of_key(input.key) : list_click(&list, input);
        if (input.kind == INPUT_GONE || action == ACTION_QUIT || action == ACTION_BACK)
            return NULL;
        if (action == ACTION_ENTER)
            return &rings->rings.items[list.cursor];
        list_move(&list, action);
    }
}

static int live_then_newest(const void *left, const void *right)
{
    const struct ring_entry *a = left, *b = right;
    int order = COMPARE(ring_state_has_ended(a->state), ring_state_has_ended(b->state));
    return order ? order : COMPARE(b->header.anchor_realtime, a->header.anchor_realtime);
}

bool picker_run(char **name)
{
    AUTO_ARRAY struct ring_list rings = ring_list_read();
    array_sort(&rings.rings, live_then_newest);
    bool asks = rings.rings.count > 1 && !ring_state_has_ended(rings.rings.items[1].state) &&
                terminal_open();
    const struct ring_entry *picked = asks ? ask(&rings) : NULL;
    *name = picked ? alloc_string(picked->name) : NULL;
    return !asks || *name;
}
