/* Files for other tools. Each format is one entry of the table in export.c, and one of
 * `file_types`. */
#pragma once

#include "common/cli.h"
#include "common/destination.h"
#include "viewer/analysis/analysis.h"

#include <stdio.h>

struct format {
    const struct file_type *type;
    void (*write)(struct analysis *analysis, FILE *out);
    /* In place of `write`, for a file that is made from the source itself. */
    int (*copy)(const struct analysis *analysis, FILE *out, struct error *error);
};

extern const struct choices format_choices; /* of file types */

const struct format *format_of_type(const struct file_type *type);
/* By the path's extension. */
const struct format *format_for_path(const char *path, struct error *error);

/* As destination_check, and refuses a file that is one of the feed's sources. */
enum destination_plan export_check(const struct destination *destination, const struct feed *feed,
                                   struct error *error);
/* To a destination that has passed that check. A failure leaves no partial file, and keeps the file
 * that was there. `news` is as for draft_publish. */
int export_write(struct analysis *analysis, struct destination *destination, struct error *news,
                 struct error *error);

void folded_write(struct analysis *analysis, FILE *out);
void speedscope_write(struct analysis *analysis, FILE *out);
void pprof_write(struct analysis *analysis, FILE *out);
void trace_write(struct analysis *analysis, FILE *out);
void svg_write(struct analysis *analysis, FILE *out);
