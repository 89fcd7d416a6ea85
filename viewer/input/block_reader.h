/* Reads a recording's outer layer from a file or a pipe, either of which may still grow. No byte
 * is decompressed before its checksum has matched. It borrows the descriptor, which
 * for a file may change between calls, and is negative if the file is gone. */
#pragma once

#include "common/error.h"
#include "common/recording_entries.h"

struct block_reader;

struct block_reader *block_reader_create(const int *fd, bool is_pipe);
void block_reader_destroy(struct block_reader *reader);

/* Returns one once it has read the preamble, zero if that may yet come, and -1 if it never will.
 * All but the first set the error, in which the file is called `label`. */
int block_reader_start(struct block_reader *reader, const char *label, struct error *error);
bool block_reader_has_merge(const struct block_reader *reader);
/* For a file that another host may be writing, whose lock may not be seen here. */
void block_reader_doubt_locks(struct block_reader *reader);

enum unpacked {
    UNPACKED_ENTRY,
    UNPACKED_NOT_YET,   /* the writer is still there */
    UNPACKED_NO_WRITER, /* it seems to be gone, though a file may yet grow */
    UNPACKED_DAMAGE,
};

/* The fields last until the next call. */
enum unpacked block_reader_next(struct block_reader *reader, uint64_t *type, struct span *fields);

/* After damage, its kind in words if it is more than changed bytes; else NULL. */
const char *block_reader_flaw(const struct block_reader *reader);
/* Whether a file that has started no longer holds what has been read of it. */
bool block_reader_was_overwritten(const struct block_reader *reader);

/* How many bytes have proved sound. */
uint64_t block_reader_offset(const struct block_reader *reader);
/* Whether any are known to follow those. */
bool block_reader_has_more(struct block_reader *reader);
