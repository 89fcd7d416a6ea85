/* The `steps` view on the screen. Its plot has all the known time, and chooses the window. */
#pragma once

#include "viewer/views/view.h"

extern const struct view_screen steps_screen;
