/* The `cuda` view in words, for the screen and for --print alike. */
#pragma once

#include "viewer/analysis/driver_table.h"

extern const char *const driver_table_titles[DRIVER_GROUPINGS];

/* What the times mean, what the probes cost, and the state of each GPU. Each line ends with \n. */
void driver_add_preface(const struct analysis *analysis, struct buffer *out);
const char *driver_why_empty(const struct analysis *analysis, enum driver_grouping grouping);

void driver_row_add_name(const struct driver_row *row, struct analysis *analysis,
                         enum driver_grouping grouping, struct buffer *out);
/* The same, and for a line the operator that it called. */
void driver_row_add_title(const struct driver_row *row, struct analysis *analysis,
                          enum driver_grouping grouping, struct buffer *out);
void driver_row_add_text(const struct driver_row *row, struct analysis *analysis,
                         enum driver_grouping grouping, struct buffer *out);
/* "~1,200 calls, 5.10ms" */
void driver_row_add_amounts(const struct driver_row *row, struct buffer *out);
/* "1,200 calls, 4 MiB host to device on stream 0x7" */
void driver_variant_add_text(const struct call_tally *variant, bool is_estimated,
                             struct buffer *out);
/* "host_to_device" and so on, or NULL. */
const char *direction_name(uint32_t direction);
