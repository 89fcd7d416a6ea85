/* Asks which ring to show, if several are live and there is a terminal to ask on. */
#pragma once

#include <stdbool.h>

/* Returns false if the user quit. `*name`, which the caller frees, is NULL for the default. */
bool picker_run(char **name);
