/* Reads a recording's outer layer from a file or a pipe, either of which may still grow. No byte
 * is decompressed before its checksum has matched. It borrows the descriptor. */
#pragma once

#include "common/cursor.h"
#include "common/error.h"
#include "recording_format.h"

struct unpacker;

/* Waits for a pipe's first bytes. `label` is what errors call the file. */
struct unpacker *unpacker_create(int fd, const char *label, struct error *error);
void unpacker_destroy(struct unpacker *unpacker);

enum unpacked {
    UNPACKED_ENTRY,
    UNPACKED_NOT_YET,   /* the writer is still there */
    UNPACKED_NO_WRITER, /* it seems to be gone, though a file may yet grow */
    UNPACKED_DAMAGE,
};

/* The fields last until the next call. */
enum unpacked unpacker_next(struct unpacker *unpacker, uint64_t *type, struct span *fields);

/* How many bytes have proved sound. */
uint64_t unpacker_offset(const struct unpacker *unpacker);
/* Whether any are known to follow those. */
bool unpacker_has_more(struct unpacker *unpacker);

bool unpacker_reads_pipe(const struct unpacker *unpacker);
/* Until a pipe has more or is closed. */
void unpacker_wait(const struct unpacker *unpacker);
