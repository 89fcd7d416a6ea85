/* Reads a recording's outer layer from a file or a pipe, either of which may still grow. No byte
 * is decompressed before its checksum has matched. It borrows the descriptor, which
 * for a file may change between calls, and is negative if the file is gone. */
#pragma once

#include "common/cursor.h"
#include "common/error.h"
#include "recording_format.h"

struct unpacker;

struct unpacker *unpacker_create(const int *fd, bool is_pipe);
void unpacker_destroy(struct unpacker *unpacker);

/* Returns one once it has read the preamble, zero if that may yet come, and -1 if it never will.
 * All but the first set the error, in which the file is called `label`. */
int unpacker_start(struct unpacker *unpacker, const char *label, struct error *error);
bool unpacker_has_merge(const struct unpacker *unpacker);
/* For a file that another host may be writing, whose lock may not be seen here. */
void unpacker_doubt_locks(struct unpacker *unpacker);

enum unpacked {
    UNPACKED_ENTRY,
    UNPACKED_NOT_YET,   /* the writer is still there */
    UNPACKED_NO_WRITER, /* it seems to be gone, though a file may yet grow */
    UNPACKED_DAMAGE,
};

/* The fields last until the next call. */
enum unpacked unpacker_next(struct unpacker *unpacker, uint64_t *type, struct span *fields);

/* After damage, its kind in words if it is more than changed bytes; else NULL. */
const char *unpacker_flaw(const struct unpacker *unpacker);
/* Whether a file that has started no longer holds what has been read of it. */
bool unpacker_was_overwritten(const struct unpacker *unpacker);

/* How many bytes have proved sound. */
uint64_t unpacker_offset(const struct unpacker *unpacker);
/* Whether any are known to follow those. */
bool unpacker_has_more(struct unpacker *unpacker);
