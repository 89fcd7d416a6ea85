/* Where each supported Python keeps what we read. */
#pragma once

#include "common/cursor.h"
#include "python_layout.h"

#define PYTHON_SUPPORTED "3.8 to 3.15"

struct python_runtime {
    uint32_t version; /* as PY_VERSION_HEX; the last two bytes are zero if they are not known */
    bool is_present;
    bool is_free_threaded;
    bool is_supported;
    uint64_t address;              /* in the file */
    uint64_t code_type, evaluator; /* PyCode_Type and the main loop; zero if not known */
    struct python_layout layout;
};

/* For the versions that do not describe themselves. */
bool python_layout_of_version(uint32_t version, struct python_layout *layout);

/* From 3.13 the runtime begins with its own description. Returns whether `bytes` do, and then
 * fills in the version, whether it is supported, and if so the layout. */
bool python_layout_from_debug_offsets(struct span bytes, struct python_runtime *runtime);
