/* The kinds of file that -o writes, as both programs know them: by name, and by how they begin.
 * Their writers are in viewer/export/export.c. */
#pragma once

#include <stdbool.h>

enum file_type_id {
    FILE_FOLDED,
    FILE_SPEEDSCOPE,
    FILE_PPROF,
    FILE_TRACE,
    FILE_SVG,
    FILE_RECORDING,
    FILE_TYPES
};

struct file_type {
    const char *name;                        /* as -f takes it */
    const char *extension, *other_extension; /* the second may be NULL */
    const char *opening; /* a glob for its first two lines, as far as the first NUL */
    bool is_binary;
};

extern const struct file_type file_types[FILE_TYPES];

static inline bool file_type_is_recording(const struct file_type *type)
{
    return type == &file_types[FILE_RECORDING];
}

/* Both return NULL for none. The second reads the start of an open file. */
const struct file_type *file_type_of_name(const char *name);
const struct file_type *file_type_of_content(int fd);

/* Whether the name has the type's first extension. The other one, such as .json, says too little
 * about a file that is already there. */
bool file_type_owns_name(const struct file_type *type, const char *name);
