/* The whole screen, and what the keys do to it. Curses must have been started. It borrows the
 * analysis. */
#pragma once

#include "viewer/views/arrangement.h"
#include "viewer/widgets/terminal.h"

struct screen;

struct screen *screen_create(struct analysis *analysis, struct arrangement arrangement);
void screen_destroy(struct screen *screen);

/* Has the feed read on. */
void screen_poll(struct screen *screen);
/* Takes in what the feed has read, unless the screen is paused. */
void screen_update(struct screen *screen);
/* Into curses' window, which the caller refreshes. */
void screen_draw(struct screen *screen);
/* Whether it has work in hand that the next drawing goes on with. */
bool screen_is_busy(const struct screen *screen);
/* Returns false when the user has asked to quit. */
bool screen_take(struct screen *screen, struct input input);
