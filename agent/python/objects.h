/* Copies of a running interpreter's objects. They may be freed as we read, so what comes back is
 * bounded and well-formed, but only true if the caller checks. */
#pragma once

#include "capture.h"
#include "common/buffer.h"

#include <sys/types.h>

struct python_memory {
    pid_t pid;
    uint32_t version; /* as PY_VERSION_HEX */
    struct capture_target target;
};

/* The raw data of a str or bytes, for the caller to free; NULL on failure. */
uint8_t *python_copy_data(const struct python_memory *memory, uint64_t object, bool is_string,
                          struct python_data *data);

/* A str's raw data as UTF-8, for the caller to free. */
char *python_decode_string(const struct python_data *data, const uint8_t *bytes);
/* Both steps; NULL on failure. */
char *python_copy_string(const struct python_memory *memory, uint64_t object);

/* The value of an instance's attribute, or zero. */
uint64_t python_attribute(const struct python_memory *memory, uint64_t object, const char *name);
