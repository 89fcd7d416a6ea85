/* The writer's half of the ring protocol: appends whole records to chunks, and never waits.
 * It borrows the mapped ring. */
#pragma once

#include "common/cursor.h"
#include "ring_format.h"

struct ring_writer {
    struct ring_header *header;
    const struct ring_header *fixed; /* its geometry, where nobody else can change it */
    uint64_t head;
    uint64_t chunk_end; /* equal to `head` before the first chunk */
};

static inline size_t ring_writer_room(const struct ring_writer *writer)
{
    return writer->chunk_end - writer->head;
}

/* Ends the current chunk and takes over the oldest one. */
void ring_writer_next_chunk(struct ring_writer *writer);
/* The records must fit the room that is left. Readers see all of them or none. */
void ring_writer_append(struct ring_writer *writer, struct span records);
