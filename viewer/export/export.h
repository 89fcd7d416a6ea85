/* Files for other tools. Each format is one entry of the table in export.c. */
#pragma once

#include "common/cli.h"
#include "viewer/analysis/study.h"

#include <stdio.h>

struct format {
    const char *name;
    const char *extension, *other_extension; /* the second may be NULL */
    void (*write)(struct study *study, FILE *out);
    bool is_binary;
    /* In place of `write`, for a file that is made from the source itself and is as private. */
    int (*copy)(const struct study *study, FILE *out, struct error *error);
};

extern const struct choices format_choices;

/* By the path's extension; the first format for "-". */
const struct format *format_for_path(const char *path, struct error *error);

/* "-" is stdout. A failure leaves no partial file, and keeps the file that was there. */
int export_write(const struct format *format, struct study *study, const char *path,
                 struct error *error);

void folded_write(struct study *study, FILE *out);
void speedscope_write(struct study *study, FILE *out);
void pprof_write(struct study *study, FILE *out);
void trace_write(struct study *study, FILE *out);
void svg_write(struct study *study, FILE *out);
