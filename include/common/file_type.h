/* The kinds of file that -o writes, as both programs know them: by name, and by content. Each has a
 * row in file_type.c, and a `struct format` of the same name in viewer/export. */
#pragma once

#include "common/cli.h"

struct file_type {
    const char *name;                        /* as -f takes it */
    const char *extension, *other_extension; /* the second may be NULL */
    bool is_binary;
    bool owns_extension; /* nothing but a profile has the first one, unlike logo.svg */
    /* Regular expressions for how our files begin and end, as every release has written them. The
     * second may be NULL. A type that they cannot describe has a function instead. */
    const char *opening, *ending;
    bool (*is_ours)(int fd);
};

extern const struct file_type file_types[];
extern const struct choices format_choices; /* the same table, with its count */

/* It must be one of them. */
const struct file_type *file_type_named(const char *name);

static inline bool file_type_is_recording(const struct file_type *type)
{
    return type == file_type_named("prof");
}

/* NULL for none. */
const struct file_type *file_type_of_name(const char *name);

/* Whether a file that has just been opened is surely one that profview wrote in this format. What
 * another tool wrote in the same format is not. */
bool file_type_is_content(const struct file_type *type, int fd);

/* Whether the name alone says that a file is of this type. */
bool file_type_owns_name(const struct file_type *type, const char *name);
