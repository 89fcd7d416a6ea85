/* The ring's file, as its agent holds it: sized, reserved, locked and then linked into place. */
#pragma once

#include "common/error.h"
#include "ring_format.h"

#define RING_SIZE_DEFAULT (16 << 20)
#define RING_SIZE_MIN (64 << 10)
#define RING_SIZE_MAX (1 << 30)

struct ring_plan {
    const char *name;
    uint64_t size; /* zero: the default, or less where space is short */
    uint64_t period;
    uint32_t events;
    uint32_t first_pid;
    const char *source, *limits; /* the latter may be NULL */
    const char *command;
    bool keeps_arguments;
};

struct ring_file {
    struct ring_header *header; /* the whole file, mapped; NULL when there is none */
    struct ring_header fixed;   /* our copy: the file's owner may be less privileged than we are */
    int fd;
    char *path;
    char *predecessor; /* the numbered name of the ended ring that had ours, or NULL */
    bool is_root_only; /* the user who ran sudo could not be given access */
};

/* Whether one could be made, and of what size. Changes nothing. */
int ring_file_check(const struct ring_plan *plan, uint64_t *size, struct error *error);
/* Leaves nothing behind when it fails. */
int ring_file_init(struct ring_file *ring, const struct ring_plan *plan, struct error *error);
/* Once the run has begun. Until then, an ended ring of the same name is only set aside. */
void ring_file_remove_predecessor(struct ring_file *ring);

enum ring_fate {
    RING_FILE_WHOLE,
    RING_FILE_REMOVED, /* those who have it open read on */
    RING_FILE_TRUNCATED,
    RING_FILE_OVERWRITTEN,
};

/* What others have done to it. It is safe to write to whatever that is. */
enum ring_fate ring_file_fate(const struct ring_file *ring);

/* The file stays, for later readers. */
void ring_file_deinit(struct ring_file *ring);
/* For a run that failed before it began. The ring that had the name gets it back. */
void ring_file_discard(struct ring_file *ring);
