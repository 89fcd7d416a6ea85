/* Reads numbers, times and sizes as people type them. An error says how to write one. */
#pragma once

#include "common/error.h"

#include <stdint.h>

int text_parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                      struct error *error);
int text_parse_duration(const char *text, uint64_t *ns, struct error *error);
int text_parse_size(const char *text, uint64_t *bytes, struct error *error);
/* In whole hertz, from 1 to `most`. */
int text_parse_rate(const char *text, uint64_t most, uint64_t *hertz, struct error *error);
/* From `least` to 100 percent. The share is of one. */
int text_parse_percent(const char *text, double least, double *share, struct error *error);
