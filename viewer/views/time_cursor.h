/* A cursor on an axis of all the known time, with which keys and the mouse choose the analysis's
 * window. Zero-initialise one to start. */
#pragma once

#include "viewer/views/axis.h"
#include "viewer/widgets/list.h"

struct time_cursor {
    struct axis axis;
    int left;        /* the column of its first cell */
    uint64_t step;   /* of the axis; zero: to fit */
    uint64_t time;   /* zero: at the window's end */
    uint64_t anchor; /* where the range that is being selected began, or zero */
    bool is_dragging;
};

/* Sets the axis, from that column to the area's edge, and scrolls it to the cursor. */
void time_cursor_lay_out(struct time_cursor *cursor, const struct analysis *analysis,
                         struct area area, int left);
size_t time_cursor_cell(const struct time_cursor *cursor, const struct analysis *analysis);
/* Draws the scale, and marks the cursor, the window and the baseline, on one row. */
void time_cursor_draw(const struct time_cursor *cursor, const struct analysis *analysis, int row);

/* As `act` and `click` of a view_screen. What is not about time goes to the list. */
bool time_cursor_act(struct time_cursor *cursor, struct analysis *analysis, struct list *list,
                     enum action action);
enum action time_cursor_click(struct time_cursor *cursor, struct analysis *analysis,
                              struct list *list, struct input click);
