/* Drawing on the terminal: styles, and text that is cut and padded by its width in cells. */
#pragma once

#include "frameworks/phase.h"
#include "viewer/analysis/weights.h"
#include "viewer/model/profile.h"

enum style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_BAR,    /* headings and key labels */
    STYLE_TITLES, /* of a table's columns */
    STYLE_SELECTED,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_MATCH, /* of a search */
    /* The timeline's, in the order of enum cell_state. */
    STYLE_RUNNING,
    STYLE_CPU_WAIT,
    STYLE_SLEEPING,
    STYLE_DISK_WAIT,
    STYLE_GIL_WAIT,
    /* Against a baseline: as text, and as a box for a little and for much. */
    STYLE_GROWN,
    STYLE_GROWN_BOX,
    STYLE_GROWN_BOX_2,
    STYLE_SHRUNK,
    STYLE_SHRUNK_BOX,
    STYLE_SHRUNK_BOX_2,
    /* Each kind of frame as text, and as a box in two shades. */
    STYLE_PYTHON,
    STYLE_PYTHON_BOX,
    STYLE_PYTHON_BOX_2,
    STYLE_NATIVE,
    STYLE_NATIVE_BOX,
    STYLE_NATIVE_BOX_2,
    STYLE_KERNEL,
    STYLE_KERNEL_BOX,
    STYLE_KERNEL_BOX_2,
    STYLE_DRIVER,
    STYLE_DRIVER_BOX,
    STYLE_DRIVER_BOX_2,
    STYLE_WAITING,
    STYLE_WAITING_BOX,
    STYLE_WAITING_BOX_2,
    STYLE_MARKER,
    STYLE_MARKER_BOX,
    STYLE_MARKER_BOX_2,
    STYLE_PHASE_BOX, /* add the phase */
};

struct area {
    int top, rows, columns;
};

/* Takes up to that many rows off its top, or its bottom, and returns them. */
struct area area_take_top(struct area *area, int rows);
struct area area_take_bottom(struct area *area, int rows);

/* Once curses has started. */
void paint_init(void);

/* Of a function's name as text; add one or two for its boxes. */
enum style style_of_function(const struct profile *profile, uint32_t function);
/* The same, but for one that mostly waits. Python's do only if they wait themselves, so that the
 * user's own code stands out in a job that hangs. */
enum style style_of_time(const struct profile *profile, uint32_t function,
                         const struct weights *weights);

/* `text` is clean UTF-8. It takes exactly `width` cells, and ends in an ellipsis if it was cut. */
void paint_field(int row, int column, int width, enum style style, const char *text);
/* Takes only what it needs, up to the screen's edge. Returns the column after it. */
int paint_text(int row, int column, enum style style, const char *text);
/* The same, ending at the screen's edge. Returns the column at which it starts. */
int paint_right(int row, enum style style, const char *text);
/* Over as many whole rows of the area as it needs. Returns how many. */
int paint_wrapped(struct area area, enum style style, const char *text);
/* In the middle of an area that has nothing else to show. */
void paint_message(struct area area, const char *text);
/* Takes the area's top row for the titles of a table, unless that is its only row. */
void paint_titles(struct area *area, const char *text);
int paint_width(const char *text);

/* The first where the terminal can show it, else the second. */
const char *paint_symbol(const char *unicode, const char *ascii);
