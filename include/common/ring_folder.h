/* The folder of rings: their file names, what state each is in, and removal of the ended ones. */
#pragma once

#include "common/alloc.h"
#include "common/error.h"
#include "ring_format.h"

#include <sys/types.h>

#define RING_NAME_MAX 64

enum ring_state {
    RING_LIVE,
    RING_STALLED,  /* the agent exists but has shown no sign of life lately */
    RING_FINISHED, /* the agent closed it */
    RING_CRASHED,  /* the agent is gone without having closed it */
};

struct ring_entry {
    char name[RING_NAME_MAX + 1];
    uid_t owner;
    enum ring_state state;
    struct ring_header header;
};

struct ring_list {
    ARRAY(struct ring_entry) rings; /* newest first */
    struct error damage;            /* of one of ours that cannot be read; else empty */
};

/* PROF_DIR, or /dev/shm. */
const char *ring_folder(void);
int ring_name_check(const char *name, struct error *error);
/* The caller frees the path. */
char *ring_path(const char *name);

/* Reads and validates the header of an open file; `label` is what errors call the file. */
int ring_header_read(int fd, const char *label, struct ring_header *header, struct error *error);
enum ring_state ring_state_of(int fd, const struct ring_header *header);
const char *ring_state_name(enum ring_state state);

static inline bool ring_state_has_ended(enum ring_state state)
{
    return state == RING_FINISHED || state == RING_CRASHED;
}

/* Anyone can leave a file in the folder. Only ours and root's are believed. */
bool ring_owner_is_trusted(uid_t owner);

/* The trusted rings that we may read. Keep the result in an AUTO_ARRAY variable. */
struct ring_list ring_list_read(void);

/* Removes the ring unless an agent holds it or it is no ring. A missing one counts as removed. */
int ring_remove(const char *name, struct error *error);
/* Frees the name in the same way, but keeps the ring under a numbered one. `aside` is set to that,
 * which the caller frees, or to NULL if there was no ring. */
int ring_set_aside(const char *name, char **aside, struct error *error);
