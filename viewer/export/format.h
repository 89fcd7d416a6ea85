/* How one kind of export is written. Each is defined in its own file, and listed in export.c. */
#pragma once

#include "viewer/analysis/analysis.h"

#include <stdio.h>

struct format {
    const char *name; /* that of its row in common/file_type.c */
    /* Failures to write are left in `out`, for the caller to find. */
    void (*write)(struct analysis *analysis, FILE *out);
    /* In place of `write`, for a file that is made from the source itself. */
    int (*copy)(const struct analysis *analysis, FILE *out, struct error *error);
    bool has_native_lines; /* so DWARF must have been read first */
};
