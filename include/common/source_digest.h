/* How the ring identifies the text of a source file, so that a viewer on any machine can tell
 * whether it has the same one. */
#pragma once

#include "common/cursor.h"

#include <zlib.h>

#define SOURCE_SIZE_MAX (8 << 20)

/* Its size above its CRC-32. Only an empty file's could be one of enum ring_source. */
static inline uint64_t source_digest(struct span text)
{
    return (uint64_t)text.size << 32 | crc32(0, text.data, text.size);
}
