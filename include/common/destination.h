/* Where -o leads, and whether a file may be written there.
 *
 * A destination is a name in a folder that we hold open, found by following the path's links
 * ourselves. In a folder that others may write, one of them may have left a link to steer us, or a
 * file or pipe to read what we write; those are refused. Most destinations get a new file, through
 * draft.h. The others are written in place: stdout, pipes, devices, descriptors such as /dev/fd/3,
 * and a file whose name cannot be given to another, such as one that is mounted into a container.
 */
#pragma once

#include "common/error.h"
#include "common/file_type.h"

#include <sys/stat.h>

struct destination {
    char *path; /* as the user gave it */
    const struct file_type *type;
    int folder;        /* O_PATH; negative for stdout */
    char *folder_path; /* empty, or with a slash at its end */
    char *name;
    int file; /* O_PATH, of what is there now; negative for nothing */
    struct stat status;
    bool is_descriptor, is_in_place;
    bool keeps_export; /* an earlier one may be all that is left of its run; set it after init */
};

/* "-" is stdout. With `makes_folder`, the file's own folder is made if it is missing. Deinit it
 * after a failure too; one that is all zeros may be deinitialised as well. */
int destination_init(struct destination *destination, const char *path,
                     const struct file_type *type, bool makes_folder, struct error *error);
void destination_deinit(struct destination *destination);
#define AUTO_DESTINATION __attribute__((cleanup(destination_deinit)))

/* Finds what has the name now. */
void destination_refresh(struct destination *destination);

enum destination_plan {
    DESTINATION_BUSY = -2, /* refused, as a file that is still being recorded */
    DESTINATION_REFUSED = -1,
    DESTINATION_FREE,     /* nothing is there, or it is written in place */
    DESTINATION_REPLACES, /* an empty file, or an earlier export */
    DESTINATION_NUMBERS,  /* a recording, or an export to keep: it gets a numbered name */
};

/* What writing would do to the file that is there. Changes nothing. A negative result comes with
 * an error. */
enum destination_plan destination_check(const struct destination *destination, struct error *error);

/* Of one that is written in place: a descriptor, which the caller closes, or -1. */
int destination_open(const struct destination *destination, struct error *error);

/* Says that it cannot be written, with errno as the cause, and returns -1. */
int destination_explain(const struct destination *destination, struct error *error);
