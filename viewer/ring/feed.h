/* An open ring or recording, and the profile that is read from it. */
#pragma once

#include "viewer/ring/decoder.h"

struct playback;

struct feed_tap {
    void (*take)(void *context, const struct ring_piece *piece);
    void *context;
};

struct feed {
    char *label;               /* safe to show */
    struct ring_reader reader; /* of a recording: only its descriptor, headers and position */
    struct decoder decoder;
    struct profile profile;
    enum ring_state state; /* as of the last poll */
    uint64_t read_until;   /* the time up to which the profile is whole */
    bool has_lost_any;
    bool is_broken; /* the file was cut or overwritten, and we read no more of it */

    bool is_recording;
    bool is_cut_short; /* a recording whose writer never finished it */
    struct playback *playback;
    struct feed_tap tap; /* if set, it gets the records in place of the decoder */
};

/* `source` is a ring's name, a PID, a path, or "-" for stdin; NULL for the newest ring. */
struct feed *feed_open(const char *source, struct error *error);
/* The same file from its start, as a feed of its own. */
struct feed *feed_reopen(const struct feed *feed, struct error *error);
void feed_destroy(struct feed *feed);

/* Reads what has been written since the last time. */
void feed_poll(struct feed *feed);
/* Reads a pipe to its end, however long that takes. Other sources are left as they are. */
void feed_drain(struct feed *feed);
/* Passes on records that have been read. */
void feed_take(struct feed *feed, const struct ring_piece *piece);

/* What the user should know of the source, such as that it was cut short; or NULL. It is safe to
 * show, and lasts until the next poll. */
const char *feed_note(const struct feed *feed);
