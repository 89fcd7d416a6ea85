/* The whole screen: header, the current view, its selection in detail, and the key bar.
 * Curses must have been started. It borrows the study. */
#pragma once

#include "viewer/analysis/study.h"

struct screen;

struct screen *screen_create(struct study *study);
void screen_destroy(struct screen *screen);

/* Reads the ring, and unless the screen is paused takes the news in. */
void screen_update(struct screen *screen);
void screen_draw(struct screen *screen);
/* Returns false when the user has asked to quit. */
bool screen_press(struct screen *screen, int key);
