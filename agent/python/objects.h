/* Copies of a running interpreter's objects. They may be freed as we read, so what comes back is
 * bounded and well-formed, but only true if the caller checks. */
#pragma once

#include "agent/python/object_layout.h"
#include "capture.h"
#include "common/buffer.h"

#include <sys/types.h>

struct python_memory {
    pid_t pid;
    uint32_t version; /* as PY_VERSION_HEX */
    struct capture_target target;
};

static inline unsigned python_minor_version(const struct python_memory *memory)
{
    return memory->version >> 16 & 0xff;
}

static inline struct python_object_layout python_objects(const struct python_memory *memory)
{
    return python_object_layout_of(memory->version, &memory->target.python);
}

/* The raw data of a str or bytes, for the caller to free; NULL on failure. */
uint8_t *python_copy_data(const struct python_memory *memory, uint64_t object, bool is_string,
                          struct python_data *data);

/* A str's raw data as UTF-8, for the caller to free. */
char *python_decode_string(const struct python_data *data, const uint8_t *bytes);
/* Both steps; NULL on failure. */
char *python_copy_string(const struct python_memory *memory, uint64_t object);
