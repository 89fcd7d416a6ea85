/* Drawing on the terminal: styles, and text that is cut and padded by its width in cells. */
#pragma once

#include "viewer/model/profile.h"
#include <stdbool.h>
#include <stdint.h>

enum style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_BAR, /* column titles, the current view's name and key labels */
    STYLE_SELECTED,
    STYLE_GOOD,
    STYLE_WARNING,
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
    STYLE_MARKER,
    STYLE_MARKER_BOX,
    STYLE_MARKER_BOX_2,
};

struct area {
    int top, rows, columns;
};

/* Once curses has started. */
void paint_init(void);

/* Of a function's name as text; add one or two for its boxes. */
enum style style_of_function(const struct profile *profile, uint32_t function);

/* `text` is clean UTF-8. It takes exactly `width` cells, and ends in an ellipsis if it was cut. */
void paint_field(int row, int column, int width, enum style style, const char *text);
/* Takes only what it needs, up to the screen's edge. Returns the column after it. */
int paint_text(int row, int column, enum style style, const char *text);
int paint_width(const char *text);

/* The first where the terminal can show it, else the second. */
const char *paint_symbol(const char *unicode, const char *ascii);
