/* Open sources, and the one profile that is read from them. Several sources, a folder, or a
 * recording of either make a merge, which goes on with those that can be read. */
#pragma once

#include "viewer/input/locate.h"

struct feed {
    char *label; /* safe to show */
    struct source_list sources;
    ARRAY(struct folder) folders;
    struct run_table run_table;
    struct profile profile;

    /* Of all runs together, as of the last poll, and by the profile's clock. */
    struct ring_header header;
    enum ring_state state;
    uint64_t read_until; /* the time up to which the profile is whole; in a merge, any of it */
    bool is_recording;   /* all of them */
    bool is_broken, is_cut_short; /* any of them */
    ARRAY(char *) notes; /* what the user should know of the sources, worst first; safe to show */
};

/* A name is a ring's, a PID, the path of a file, a pipe or a folder, or "-" for stdin. NULL is the
 * newest ring. It waits for the first bytes of a pipe that is alone. */
struct feed *feed_open(const char *name, struct error *error);
struct feed *feed_open_all(const char *const *names, size_t count, struct error *error);
/* The same files from their start, as a feed of its own. */
struct feed *feed_reopen(const struct feed *feed, struct error *error);
void feed_destroy(struct feed *feed);

/* Reads what has been written since the last time. It waits for nothing. */
void feed_poll(struct feed *feed);
/* Reads the pipes to their ends; in a merge, only until those that are left have long been silent.
 * It follows a poll. */
void feed_drain(struct feed *feed);

static inline bool feed_is_merge(const struct feed *feed)
{
    return feed->run_table.is_merge;
}

/* Fails if no source has given a run, and says why. */
int feed_check_any(const struct feed *feed, struct error *error);
/* Whether a source of a merge is missing or cannot be read. */
bool feed_lacks_source(const struct feed *feed);
/* NULL if that file is none of them. */
const struct source *feed_source_at(const struct feed *feed, const struct stat *file);
