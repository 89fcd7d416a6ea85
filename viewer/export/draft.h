/* A file that takes its name, and the place of any file or link that had it, only once it is whole.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct draft {
    FILE *file;
    char *path, *interim_path;
    bool has_interim_name;
};

/* Both return false with errno set. Deinit it whatever they return. */
bool draft_init(struct draft *draft, const char *path, mode_t mode);
bool draft_publish(struct draft *draft);
/* Leaves nothing of a draft that was not published. */
void draft_deinit(struct draft *draft);
