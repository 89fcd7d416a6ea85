/* Writes a recording's outer layer: entries go in, and compressed blocks with checksums come out.
 * A reader sees whole blocks only. After a write has failed nothing more is written, and each flush
 * reports that failure. It borrows the stream. */
#pragma once

#include "common/recording_entries.h"

#include <stdio.h>

struct block_writer;

/* If the stream is a file, this makes it private to its owner and locks it. */
struct block_writer *block_writer_create(FILE *out, enum recording_flag flags);
void block_writer_destroy(struct block_writer *writer);

/* `entry` is the type's struct from recording_entries.h. */
void block_writer_add(struct block_writer *writer, enum recording_entry type, const void *entry);
void block_writer_add_bytes(struct block_writer *writer, uint64_t type, struct span fields);
/* Makes all that was added readable. Returns zero, or the errno of the first write that failed. */
int block_writer_flush(struct block_writer *writer);
