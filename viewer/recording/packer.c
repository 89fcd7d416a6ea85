#include "viewer/recording/packer.h"

#include "common/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#define BLOCK_GOAL (64 << 10) /* about the most that a cut takes with it */
#define LEVEL 6
#define WINDOW_LOG 21 /* reaches back to the last chunk, whose definitions each new one repeats */

struct packer {
    FILE *out;
    ZSTD_CCtx *zstd;
    struct buffer entries;
    uint32_t checksum; /* of everything so far, the checksums apart */
    int failure;
};

static void put(struct packer *packer, const void *bytes, size_t size)
{
    if (!packer->failure && fwrite(bytes, 1, size, packer->out) != size)
        packer->failure = errno;
}

static void put_checked(struct packer *packer, const void *bytes, size_t size)
{
    packer->checksum = crc32_z(packer->checksum, bytes, size);
    put(packer, bytes, size);
    put(packer, &packer->checksum, RECORDING_CHECKSUM_SIZE);
}

/* Returns the preamble's flags. The lock is the process's own, so it goes when we do, even if a
 * parent still has the file open. */
static uint32_t claim_file(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    fchmod(fd, status.st_mode & S_IRWXU);
    return fcntl(fd, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0 ? RECORDING_LOCKED : 0;
}

struct packer *packer_create(FILE *out, enum recording_flag flags)
{
    struct packer *packer = alloc_zeroed(sizeof(*packer));
    packer->out = out;
    packer->zstd = ZSTD_createCCtx();
    if (packer->zstd) {
        ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_compressionLevel, LEVEL);
        ZSTD_CCtx_setParameter(packer->zstd, ZSTD_c_windowLog, WINDOW_LOG);
    } else {
        packer->failure = ENOMEM;
    }
    struct recording_preamble preamble = {RECORDING_MAGIC, RECORDING_VERSION,
                                          flags | claim_file(fileno(out))};
    put_checked(packer, &preamble, sizeof(preamble));
    return packer;
}

void packer_destroy(struct packer *packer)
{
    ZSTD_freeCCtx(packer->zstd);
    buffer_deinit(&packer->entries);
    free(packer);
}

static void put_block(struct packer *packer)
{
    ZSTD_inBuffer in = {packer->entries.data, packer->entries.size, 0};
    size_t room = ZSTD_compressBound(in.size) + 64; /* the first block has the frame's header */
    AUTO_FREE uint8_t *packed = alloc_zeroed(room);
    ZSTD_outBuffer out = {packed, room, 0};
    if (ZSTD_compressStream2(packer->zstd, &out, &in, ZSTD_e_flush) != 0)
        packer->failure = ENOMEM;
    struct recording_block block = {out.pos, in.size};
    memset(packed + out.pos, 0, recording_stored_size(block) - out.pos);
    put_checked(packer, &block, sizeof(block));
    put_checked(packer, packed, recording_stored_size(block));
}

void packer_add(struct packer *packer, enum recording_entry type, struct span fields)
{
    buffer_add_varint(&packer->entries, type);
    buffer_add_blob(&packer->entries, fields);
    if (packer->entries.size >= BLOCK_GOAL)
        packer_flush(packer);
}

int packer_flush(struct packer *packer)
{
    if (packer->entries.size && !packer->failure)
        put_block(packer);
    buffer_truncate(&packer->entries, 0);
    if (!packer->failure && fflush(packer->out) != 0)
        packer->failure = errno;
    return packer->failure;
}
