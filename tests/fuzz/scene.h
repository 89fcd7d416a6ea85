/* The seeds' job: two ranks that train, wait and call CUDA, as the agent's encoder writes them. */
#pragma once

#include "tests/fuzz/fuzz.h"

/* Writes a finished ring of that name, in which there is every kind of record. */
void scene_write(const char *name, int32_t first_rank);

/* Adds a part for each of these ring records: its type, then its fields. */
void parts_add_records(struct buffer *input, struct span records);
/* The reverse, for one part. */
void record_add_part(struct buffer *records, struct span part);
