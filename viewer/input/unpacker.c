#include "viewer/input/unpacker.h"

#include "common/alloc.h"
#include "common/buffer.h"
#include "common/clock.h"
#include "common/file_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define PREAMBLE_SIZE (sizeof(struct recording_preamble) + RECORDING_CHECKSUM_SIZE)
#define READ_SIZE (64 << 10)
#define REST_OF_BLOCK_MS 10 /* a pipe that stops inside a block is about to go on */
#define ABANDONED_AFTER (3 * SECOND)

struct unpacker {
    const int *fd;
    bool is_pipe, is_closed, doubts_locks;
    uint64_t size_seen, grown_at; /* of a file, and when by our clock it was last seen to change */
    uint32_t flags;               /* enum recording_flag */
    uint64_t offset;              /* in the file, of `input` */
    struct buffer input;          /* the part that has come of what is being read */
    uint32_t checksum;
    const char *flaw;
    ZSTD_DCtx *zstd;
    struct recording_block block; /* whose bytes come next; zero between blocks */
    uint8_t *unpacked;
    struct cursor entries; /* those of `unpacked` that are left */
};

static bool becomes_readable(int fd, int milliseconds)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds) > 0;
}

/* Memory grows with the bytes that come, not with what a size field promises. */
static bool fill(struct unpacker *unpacker, size_t wanted)
{
    struct buffer *input = &unpacker->input;
    while (input->size < wanted) {
        uint8_t bytes[READ_SIZE];
        size_t most = wanted - input->size < sizeof(bytes) ? wanted - input->size : sizeof(bytes);
        if (unpacker->is_pipe &&
            !becomes_readable(*unpacker->fd, unpacker->block.size ? REST_OF_BLOCK_MS : 0))
            return false;
        ssize_t size = unpacker->is_pipe ? read(*unpacker->fd, bytes, most)
                                         : pread(*unpacker->fd, bytes, most,
                                                 (off_t)(unpacker->offset + input->size));
        if (size <= 0) {
            unpacker->is_closed =
                unpacker->is_pipe && (!size || (errno != EINTR && errno != EAGAIN));
            return false;
        }
        buffer_add(input, bytes, size);
    }
    return true;
}

/* Checks the input against the checksum that ends it. What it returns lasts until the next fill,
 * and is empty if they differ. */
static struct span take_checked(struct unpacker *unpacker)
{
    struct span all = buffer_span(&unpacker->input);
    struct span bytes = {all.data, all.size - RECORDING_CHECKSUM_SIZE};
    uint32_t checksum = crc32_z(unpacker->checksum, bytes.data, bytes.size);
    if (checksum != span_uint(all, bytes.size, RECORDING_CHECKSUM_SIZE))
        return (struct span){0};
    unpacker->checksum = checksum;
    unpacker->offset += all.size;
    unpacker->input.size = 0;
    return bytes;
}

static int read_preamble(struct unpacker *unpacker, const char *label, struct error *error)
{
    struct recording_preamble preamble = {0};
    size_t size = PREAMBLE_SIZE, got = unpacker->input.size;
    memcpy(&preamble, buffer_text(&unpacker->input), got < size ? 0 : sizeof(preamble));
    if (!got)
        return error_set(
            error, "%s is empty; it should bring a recording, as from profview --stream", label);
    if (strncmp(unpacker->input.data, RECORDING_MAGIC, sizeof(preamble.magic)) != 0)
        return error_set(error, "%s is not a recording, as from profview --stream", label);
    if (got < size)
        return error_set(error, "%s is a recording cut short inside its header", label);
    if (preamble.version > RECORDING_VERSION)
        return error_set(error,
                         "%s is a recording of version %u, and this program reads up to %d; "
                         "upgrade it",
                         label, preamble.version, RECORDING_VERSION);
    if (!take_checked(unpacker).size || !preamble.version)
        return error_set(error, "%s is a recording with a damaged header", label);
    unpacker->flags = preamble.flags;
    unpacker->doubts_locks = unpacker_has_merge(unpacker); /* it does not say who writes it */
    unpacker->zstd = ZSTD_createDCtx();
    if (!unpacker->zstd)
        return error_set(error, "cannot read %s: %s", label, strerror(ENOMEM));
    ZSTD_DCtx_setParameter(unpacker->zstd, ZSTD_d_windowLogMax, RECORDING_WINDOW_LOG_MAX);
    return 0;
}

int unpacker_start(struct unpacker *unpacker, const char *label, struct error *error)
{
    if (unpacker->zstd)
        return 1;
    if (!fill(unpacker, PREAMBLE_SIZE) && unpacker->is_pipe && !unpacker->is_closed) {
        error_format(error, "%s has brought nothing", label);
        return 0;
    }
    return read_preamble(unpacker, label, error) < 0 ? -1 : 1;
}

bool unpacker_has_merge(const struct unpacker *unpacker)
{
    return unpacker->flags & RECORDING_MERGE;
}

void unpacker_doubt_locks(struct unpacker *unpacker)
{
    unpacker->doubts_locks = true;
}

struct unpacker *unpacker_create(const int *fd, bool is_pipe)
{
    struct unpacker *unpacker = alloc_zeroed(sizeof(*unpacker));
    *unpacker = (struct unpacker){.fd = fd, .is_pipe = is_pipe};
    return unpacker;
}

void unpacker_destroy(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    ZSTD_freeDCtx(unpacker->zstd);
    buffer_deinit(&unpacker->input);
    free(unpacker->unpacked);
    free(unpacker);
}

/* A file server's clock may not be ours, so growth that we see counts too. */
static bool has_changed_lately(struct unpacker *unpacker)
{
    struct stat status;
    if (fstat(*unpacker->fd, &status) < 0)
        return false;
    if (unpacker->size_seen && unpacker->size_seen != (uint64_t)status.st_size)
        unpacker->grown_at = clock_now();
    unpacker->size_seen = status.st_size;
    return timespec_ns(status.st_mtim) + ABANDONED_AFTER > clock_read(CLOCK_REALTIME) ||
           (unpacker->grown_at && unpacker->grown_at + ABANDONED_AFTER > clock_now());
}

static bool has_writer(struct unpacker *unpacker)
{
    if (unpacker->is_pipe)
        return !unpacker->is_closed;
    int locked = unpacker->flags & RECORDING_LOCKED ? file_lock_test(*unpacker->fd) : -1;
    if (locked > 0 || (!locked && !unpacker->doubts_locks))
        return locked;
    return has_changed_lately(unpacker);
}

/* UNPACKED_ENTRY stands for success here. */
static enum unpacked read_checked(struct unpacker *unpacker, size_t size, struct span *bytes)
{
    size += RECORDING_CHECKSUM_SIZE;
    if (!fill(unpacker, size)) {
        if (has_writer(unpacker))
            return UNPACKED_NOT_YET;
        if (!fill(unpacker, size)) /* it may have finished and left since the first try */
            return UNPACKED_NO_WRITER;
    }
    *bytes = take_checked(unpacker);
    return bytes->size ? UNPACKED_ENTRY : UNPACKED_DAMAGE;
}

static bool decompress(struct unpacker *unpacker, const uint8_t *packed)
{
    struct recording_block block = unpacker->block;
    unpacker->block = (struct recording_block){0};
    free(unpacker->unpacked);
    unpacker->unpacked = alloc_zeroed(block.size + 1); /* the last shows a block that holds more */
    ZSTD_inBuffer in = {packed, block.packed_size, 0};
    ZSTD_outBuffer out = {unpacker->unpacked, block.size + 1, 0};
    while (in.pos < in.size && out.pos < out.size)
        if (ZSTD_isError(ZSTD_decompressStream(unpacker->zstd, &out, &in)))
            return false;
    if (out.pos > block.size)
        unpacker->flaw = "a block unpacks to more than it declares";
    if (out.pos != block.size)
        return false;
    unpacker->entries = cursor_over((struct span){unpacker->unpacked, block.size});
    return true;
}

static enum unpacked read_block(struct unpacker *unpacker)
{
    struct recording_block *block = &unpacker->block;
    struct span bytes;
    enum unpacked result;
    if (!block->size) {
        result = read_checked(unpacker, sizeof(*block), &bytes);
        if (result != UNPACKED_ENTRY)
            return result;
        *block = (struct recording_block){span_uint(bytes, 0, 4), span_uint(bytes, 4, 4)};
    }
    _Static_assert(RECORDING_BLOCK_MAX == 128 << 20, "the words below name the limit");
    if (block->size > RECORDING_BLOCK_MAX || block->packed_size > RECORDING_BLOCK_MAX)
        unpacker->flaw = "a block is larger than the limit of 128 MiB";
    if (unpacker->flaw || !block->size || !block->packed_size)
        return UNPACKED_DAMAGE;
    result = read_checked(unpacker, recording_stored_size(*block), &bytes);
    return result != UNPACKED_ENTRY || decompress(unpacker, bytes.data) ? result : UNPACKED_DAMAGE;
}

enum unpacked unpacker_next(struct unpacker *unpacker, uint64_t *type, struct span *fields)
{
    enum unpacked result = unpacker->entries.left ? UNPACKED_ENTRY : read_block(unpacker);
    if (result != UNPACKED_ENTRY)
        return result;
    *type = cursor_varint(&unpacker->entries);
    *fields = cursor_blob(&unpacker->entries);
    return unpacker->entries.failed ? UNPACKED_DAMAGE : UNPACKED_ENTRY;
}

const char *unpacker_flaw(const struct unpacker *unpacker)
{
    return unpacker->flaw;
}

/* The last checksum stands for all that came before it. */
bool unpacker_was_overwritten(const struct unpacker *unpacker)
{
    uint32_t checksum = 0;
    ssize_t size = unpacker->is_pipe ? -1
                                     : pread(*unpacker->fd, &checksum, sizeof(checksum),
                                             (off_t)(unpacker->offset - sizeof(checksum)));
    return size >= 0 && (size != sizeof(checksum) || checksum != unpacker->checksum);
}

uint64_t unpacker_offset(const struct unpacker *unpacker)
{
    return unpacker->offset;
}

bool unpacker_has_more(struct unpacker *unpacker)
{
    return fill(unpacker, 1);
}
