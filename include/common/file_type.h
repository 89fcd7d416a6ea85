/* The kinds of file that -o writes, as both programs know them: by name, and by content.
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
    bool is_binary;
    bool owns_extension; /* nothing but a profile has the first one, unlike logo.svg */
};

extern const struct file_type file_types[FILE_TYPES];

static inline bool file_type_is_recording(const struct file_type *type)
{
    return type == &file_types[FILE_RECORDING];
}

/* NULL for none. */
const struct file_type *file_type_of_name(const char *name);

/* Whether a file that has just been opened is surely one that profview wrote in this format. What
 * another tool wrote in the same format is not. */
bool file_type_is_content(const struct file_type *type, int fd);

/* Whether the name alone says that a file is of this type. */
bool file_type_owns_name(const struct file_type *type, const char *name);
