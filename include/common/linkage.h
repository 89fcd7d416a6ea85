/* What differs in the programs of `make static`, which are linked from the same objects. They load
 * no library, since it would bring the C library of whichever machine they were copied to. */
#pragma once

#include <stdbool.h>

bool linkage_is_static(void);

/* The static link puts this in the place of dlopen, for our calls and elfutils'. It fails. */
void *linkage_refuse_library(const char *name, int flags);
