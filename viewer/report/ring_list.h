/* --list and --clean. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <stdio.h>

void rings_list(bool as_json, FILE *out);

/* Removes every ended ring that it can, and fails if there was one that it could not. */
int rings_clean(struct error *error);
