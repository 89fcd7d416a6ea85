/* The screen of every view that has none of its own. It shows the view's text as a list. Enter
 * follows a line's link, and Esc goes back. */
#pragma once

#include "viewer/views/view.h"

extern const struct view_screen lines_screen;
