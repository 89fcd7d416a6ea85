/* Files for other tools. Each format is one entry of the table in export.c. */
#pragma once

#include "common/cli.h"
#include "viewer/analysis/study.h"

#include <stdio.h>

struct format {
    const char *name;
    const char *extension;
    void (*write)(struct study *study, FILE *out);
};

extern const struct choices format_choices;

/* By the path's extension; the first format for "-". */
const struct format *format_for_path(const char *path, struct error *error);

/* "-" is stdout. A failure leaves no partial file, and keeps the file that was there. */
int export_write(const struct format *format, struct study *study, const char *path,
                 struct error *error);

void folded_write(struct study *study, FILE *out);
