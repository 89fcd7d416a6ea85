/* Writes what an analysis shows to a file, in one of the formats that export.c lists. */
#pragma once

#include "common/destination.h"
#include "viewer/export/format.h"

/* It must be the name of a file type. */
const struct format *format_named(const char *name);
/* By the path's extension. */
const struct file_type *export_type_of(const char *path, struct error *error);

/* As destination_check, and refuses a file that is one of the feed's sources. */
enum destination_plan export_check(const struct destination *destination, const struct feed *feed,
                                   struct error *error);
/* To a destination that has passed that check. A failure leaves no partial file, and keeps the file
 * that was there. `news` is as for draft_publish. */
int export_write(struct analysis *analysis, struct destination *destination, struct error *news,
                 struct error *error);
