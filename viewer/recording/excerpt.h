/* `profview -o FILE.prof`: writes a finished recording of an analysis's threads, window and mode.
 * An analysis keeps no records, so its sources are read again into a recorder. If the query leaves
 * anything out they are read twice, through a record filter for each run. */
#pragma once

#include "viewer/analysis/analysis.h"

#include <stdio.h>

/* Fails, before it has written anything, for a query that a recording cannot honour. */
int excerpt_write(const struct analysis *analysis, FILE *out, struct error *error);
