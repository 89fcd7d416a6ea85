/* The agent's half of options.c. The two programs' headers cannot meet in one file. */
#pragma once

#include "tests/fuzz/fuzz.h"

/* Returns whether the options were taken. */
bool parse_for_agent(int argc, char **argv, struct error *error);
