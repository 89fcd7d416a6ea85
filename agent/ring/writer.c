#include "agent/ring/writer.h"

static uint8_t *at_head(const struct ring_writer *writer)
{
    return (uint8_t *)writer->header + ring_file_offset(writer->fixed, writer->head);
}

void ring_writer_next_chunk(struct ring_writer *writer)
{
    const struct ring_header *fixed = writer->fixed;
    if (ring_writer_room(writer))
        *at_head(writer) = RING_END_OF_CHUNK;
    writer->head = writer->chunk_end;
    writer->chunk_end += fixed->chunk_size;
    uint64_t capacity = (uint64_t)fixed->chunk_size * fixed->chunk_count;
    if (writer->chunk_end > capacity)
        ring_retire(writer->header, writer->chunk_end - capacity);
}

void ring_writer_append(struct ring_writer *writer, struct span records)
{
    memcpy(at_head(writer), records.data, records.size);
    writer->head += records.size;
    ring_publish(writer->header, writer->head);
}
