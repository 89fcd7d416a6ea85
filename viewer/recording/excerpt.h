/* `profview -o FILE.prof`: a finished recording of an analysis's threads, window and mode. */
#pragma once

#include "viewer/analysis/analysis.h"

#include <stdio.h>

/* Reads the source afresh, since an analysis keeps no records. Fails, before it has written
 * anything, for a choice that a recording cannot keep to. */
int excerpt_write(const struct analysis *analysis, FILE *out, struct error *error);
