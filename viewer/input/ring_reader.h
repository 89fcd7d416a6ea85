/* The reader's half of the ring protocol. It maps the ring read-only, and hands out only private
 * copies that the writer is known not to have touched meanwhile. */
#pragma once

#include "common/cursor.h"
#include "common/ring_folder.h"

struct ring_reader {
    int fd;
    struct span mapping;
    struct ring_header fixed; /* validated; its changing fields are stale */
    const struct ring_header *live;
    uint64_t position;
    uint8_t *copy;
};

/* Whole records from one chunk. They last until the next read. */
struct ring_piece {
    struct span records;
    bool starts_chunk;
    bool follows_loss; /* what came between this and the last piece has been overwritten */
};

/* Borrows `fd`. `label` is what errors call the file. */
int ring_reader_init(struct ring_reader *reader, int fd, const char *label, struct error *error);
void ring_reader_deinit(struct ring_reader *reader);

/* The header as it is now, into RING_HEADER_SIZE bytes. */
void ring_reader_copy_header(const struct ring_reader *reader, uint64_t *page);

enum ring_read {
    RING_READ_PIECE,
    RING_READ_NOTHING_NEW,
    RING_READ_OVERTAKEN, /* try again */
    RING_READ_DAMAGED,   /* the file is no longer the ring that was opened */
};

enum ring_read ring_reader_next(struct ring_reader *reader, struct ring_piece *piece);
