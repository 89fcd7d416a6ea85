/* Rows with a cursor, of which a screenful is shown. Zero-initialise one to start. */
#pragma once

#include "viewer/widgets/keys.h"
#include "viewer/widgets/paint.h"
#include "viewer/widgets/terminal.h"

struct list {
    int count, cursor, first;
    struct area area; /* where it was last shown */
};

/* The first of `count` to show, moved from `first` as little as keeps `wanted` among `room`. */
int64_t scroll_to(int64_t first, int64_t wanted, int64_t room, int64_t count);

/* Scrolls to the cursor. Rows from `first` up to the result are to be drawn. */
int list_show(struct list *list, struct area area);

static inline int list_screen_row(const struct list *list, int index)
{
    return list->area.top + index - list->first;
}

/* Returns whether the action is one that moves in a list. */
bool list_move(struct list *list, enum action action);
/* A click on the cursor's row is Enter. */
enum action list_click(struct list *list, struct input click);
/* The row that a search tries at that step: from the cursor on in a direction, wrapping around, or
 * from the first row if the direction is zero. */
int list_search_order(const struct list *list, int direction, int step);
