/* Runs the screen on the open terminal: when to read, to refresh and to paint. */
#pragma once

#include "viewer/views/arrangement.h"

/* Returns when the user quits, or the terminal has gone. */
void watch_analysis(struct analysis *analysis, struct arrangement arrangement);
