/* The records of --locals, by thread and in the order of time. They keep their own bytes and know a
 * thread by what identifies it, not by its id, so thinning does not concern them. At its bound the
 * log drops each thread's older half. Zero-initialise one to start. */
#pragma once

#include "common/alloc.h"
#include "common/idmap.h"

#define LOCALS_BYTES_MAX ((size_t)16 << 20)

struct locals_note {
    uint64_t time, read_at;
    bool are_still;
    uint32_t user_frames;
    struct span frames; /* as in ring_locals.h, and not yet checked */
};

struct locals_track {
    uint64_t thread; /* its key */
    ARRAY(struct locals_note) notes;
};

struct locals_log {
    ARRAY(struct locals_track) tracks;
    struct idmap by_thread;
    size_t bytes;
    uint64_t dropped; /* notes, at the bound */
};

void locals_log_deinit(struct locals_log *log);

/* Copies the note's bytes. */
void locals_log_add(struct locals_log *log, uint64_t thread, struct locals_note note);
/* The thread's last note up to that time, or NULL. It lasts until the next is added. */
const struct locals_note *locals_log_at(const struct locals_log *log, uint64_t thread,
                                        uint64_t time);
