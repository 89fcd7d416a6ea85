/* An open ring and the profile that is read from it. */
#pragma once

#include "viewer/ring/decoder.h"

struct feed {
    char *label; /* safe to show */
    struct ring_reader reader;
    struct decoder decoder;
    struct profile profile;
    enum ring_state state; /* as of the last poll */
    uint64_t read_until;   /* the time up to which the profile is whole */
    bool has_lost_any;
    bool is_broken; /* the file was cut or overwritten, and we read no more of it */
};

/* `source` is a ring's name, a PID or a path; NULL for the newest ring. */
struct feed *feed_open(const char *source, struct error *error);
void feed_destroy(struct feed *feed);

/* Reads what has been written since the last time. */
void feed_poll(struct feed *feed);
