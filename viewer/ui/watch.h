/* Runs the screen on the open terminal: when to read, to refresh and to paint. */
#pragma once

#include "viewer/analysis/study.h"

/* Returns when the user quits, or the terminal has gone. */
void watch_study(struct study *study);
