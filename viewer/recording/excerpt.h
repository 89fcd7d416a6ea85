/* `profview -o FILE.prof`: a finished recording of a study's threads, window and mode. */
#pragma once

#include "viewer/analysis/study.h"

#include <stdio.h>

/* Reads the source afresh, since a study keeps no records. Fails, before it has written anything,
 * for a choice that a recording cannot keep to. */
int excerpt_write(const struct study *study, FILE *out, struct error *error);
