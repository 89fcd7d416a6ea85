#include "viewer/input/ring_reader.h"

#include "common/file_map.h"

#include <errno.h>
#include <sys/stat.h>

int ring_reader_init(struct ring_reader *reader, int fd, const char *label, struct error *error)
{
    *reader = (struct ring_reader){.fd = fd};
    if (ring_header_read(fd, label, &reader->fixed, error) == 0) {
        reader->mapping = file_map(fd, ring_file_size(&reader->fixed));
        if (!reader->mapping.data)
            error_format(error, "cannot map %s: %s", label, strerror(errno));
    }
    if (!reader->mapping.data)
        return -1;
    reader->live = (const struct ring_header *)reader->mapping.data;
    reader->copy = alloc_zeroed(reader->fixed.chunk_size);
    return 0;
}

void ring_reader_deinit(struct ring_reader *reader)
{
    file_unmap(reader->mapping);
    free(reader->copy);
}

void ring_reader_copy_header(const struct ring_reader *reader, uint64_t *page)
{
    memcpy(page, &reader->fixed, offsetof(struct ring_header, head));
    for (size_t i = offsetof(struct ring_header, head) / sizeof(*page);
         i < RING_HEADER_SIZE / sizeof(*page); i++)
        page[i] = (i + 1) * sizeof(*page) <= reader->fixed.header_size
                      ? ring_load((const uint64_t *)reader->live + i)
                      : 0;
}

static bool is_same_ring(const struct ring_reader *reader)
{
    struct stat status;
    return reader->live->run_id == reader->fixed.run_id && fstat(reader->fd, &status) == 0 &&
           (uint64_t)status.st_size >= reader->mapping.size;
}

static bool is_sound(const struct ring_reader *reader, uint64_t head, uint64_t oldest)
{
    const struct ring_header *fixed = &reader->fixed;
    /* The head was read first, so the writer can only have made this distance smaller. */
    return (head < oldest || head - oldest <= ring_file_size(fixed) - fixed->header_size) &&
           head >= reader->position && oldest % fixed->chunk_size == 0 && !(oldest >> 62);
}

static enum ring_read copy_next(struct ring_reader *reader, struct ring_piece *piece)
{
    uint64_t head = ring_head(reader->live), oldest = ring_load(&reader->live->oldest);
    if (!is_sound(reader, head, oldest))
        return RING_READ_DAMAGED;
    if (head <= oldest && reader->position < oldest)
        return RING_READ_OVERTAKEN;
    uint64_t position = reader->position > oldest ? reader->position : oldest;
    if (position >= head)
        return RING_READ_NOTHING_NEW;

    uint64_t into_chunk = position % reader->fixed.chunk_size;
    uint64_t size = reader->fixed.chunk_size - into_chunk;
    size = size < head - position ? size : head - position;
    memcpy(reader->copy, reader->mapping.data + ring_file_offset(&reader->fixed, position), size);
    if (!ring_copy_is_whole(reader->live, position))
        return RING_READ_OVERTAKEN;
    *piece =
        (struct ring_piece){{reader->copy, size}, into_chunk == 0, position != reader->position};
    reader->position = position + size;
    return RING_READ_PIECE;
}

enum ring_read ring_reader_next(struct ring_reader *reader, struct ring_piece *piece)
{
    enum ring_read result = copy_next(reader, piece);
    /* Afterwards, since the file may be cut or overwritten in the middle of the copy. */
    return is_same_ring(reader) ? result : RING_READ_DAMAGED;
}
