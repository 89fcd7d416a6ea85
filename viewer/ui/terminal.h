/* Runs the screen on the terminal, and restores the terminal however the program ends. */
#pragma once

#include "viewer/analysis/study.h"

/* Returns false at once, having touched nothing, if there is no terminal that can show a screen. */
bool terminal_run(struct study *study);
