/* The whole screen, and what the keys do to it. Curses must have been started. It borrows the
 * monitor. */
#pragma once

#include "viewer/analysis/monitor.h"
#include "viewer/views/view.h"

struct screen;

struct screen *screen_create(struct monitor *monitor, struct arrangement arrangement);
void screen_destroy(struct screen *screen);

/* Into curses' window, which the caller refreshes. */
void screen_draw(struct screen *screen);
/* Returns false when the user has asked to quit. */
bool screen_take(struct screen *screen, struct input input);
/* Draws and takes input until the user quits, or the terminal has gone. */
void screen_run(struct screen *screen);
