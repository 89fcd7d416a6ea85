#include "viewer/recording/block_writer.h"

#include "common/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#define BLOCK_GOAL (64 << 10) /* about the most that a cut takes with it */
#define LEVEL 6
#define WINDOW_LOG 21 /* reaches back to the last chunk, whose definitions each new one repeats */

struct block_writer {
    FILE *out;
    ZSTD_CCtx *zstd;
    struct buffer entries;
    uint32_t checksum; /* of everything so far, the checksums apart */
    int failure;
};

static void put(struct block_writer *writer, const void *bytes, size_t size)
{
    if (!writer->failure && fwrite(bytes, 1, size, writer->out) != size)
        writer->failure = errno;
}

static void put_checked(struct block_writer *writer, const void *bytes, size_t size)
{
    writer->checksum = crc32_z(writer->checksum, bytes, size);
    put(writer, bytes, size);
    put(writer, &writer->checksum, RECORDING_CHECKSUM_SIZE);
}

/* Returns the preamble's flags. The lock is the process's own, so it goes when we do, even if a
 * parent still has the file open. */
static uint32_t lock_file(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    fchmod(fd, status.st_mode & S_IRWXU);
    return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ? RECORDING_LOCKED : 0;
}

struct block_writer *block_writer_create(FILE *out, enum recording_flag flags)
{
    struct block_writer *writer = alloc_zeroed(sizeof(*writer));
    writer->out = out;
    writer->zstd = ZSTD_createCCtx();
    if (writer->zstd) {
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
    } else {
        writer->failure = ENOMEM;
    }
    struct recording_preamble preamble = {RECORDING_MAGIC, RECORDING_VERSION,
                                          flags | lock_file(fileno(out))};
    put_checked(writer, &preamble, sizeof(preamble));
    return writer;
}

void block_writer_destroy(struct block_writer *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    buffer_deinit(&writer->entries);
    free(writer);
}

static void put_block(struct block_writer *writer)
{
    ZSTD_inBuffer in = {writer->entries.data, writer->entries.size, 0};
    size_t room = ZSTD_compressBound(in.size) + 64; /* the first block has the frame's header */
    AUTO_FREE uint8_t *packed = alloc_zeroed(room);
    ZSTD_outBuffer out = {packed, room, 0};
    if (ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush) != 0)
        writer->failure = ENOMEM;
    struct recording_block block = {out.pos, in.size};
    memset(packed + out.pos, 0, recording_stored_size(block) - out.pos);
    put_checked(writer, &block, sizeof(block));
    put_checked(writer, packed, recording_stored_size(block));
}

void block_writer_add_bytes(struct block_writer *writer, uint64_t type, struct span fields)
{
    buffer_add_varint(&writer->entries, type);
    buffer_add_blob(&writer->entries, fields);
    if (writer->entries.size >= BLOCK_GOAL)
        block_writer_flush(writer);
}

void block_writer_add(struct block_writer *writer, enum recording_entry type, const void *entry)
{
    AUTO_BUFFER struct buffer fields = {0};
    record_write(entry_layouts[type], entry, &fields);
    block_writer_add_bytes(writer, type, buffer_span(&fields));
}

int block_writer_flush(struct block_writer *writer)
{
    if (writer->entries.size && !writer->failure)
        put_block(writer);
    buffer_truncate(&writer->entries, 0);
    if (!writer->failure && fflush(writer->out) != 0)
        writer->failure = errno;
    return writer->failure;
}
