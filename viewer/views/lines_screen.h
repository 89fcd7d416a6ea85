/* The screen of every view that has none of its own. It shows the view's text as a list. Enter on a
 * line with a link opens the stacks behind it, or the members of its group, and Esc goes back. */
#pragma once

#include "viewer/views/view.h"

extern const struct view_screen lines_screen;
