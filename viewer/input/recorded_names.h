/* The native names that a recording carries, so that it needs none of the job's binaries. Each
 * is written once, ahead of the first frame that needs it. Both halves borrow the profile. */
#pragma once

#include "viewer/names/names.h"
#include "viewer/recording/packer.h"

/* The profile's id for each module of a run's current chunk. */
struct chunk_modules {
    uint32_t *items;
    size_t count, capacity;
};

/* Zero-initialise one, with its profile, to start. */
struct recorded_names {
    struct profile *profile;
    ARRAY(uint32_t) modules; /* the profile's id for each module entry so far */

    /* Only for writing. */
    struct names *names;
    ARRAY(uint32_t) entry_of_module;
    struct idmap looked_up; /* frames */
};

void recorded_names_deinit(struct recorded_names *lexicon);

/* Give it every record of each run in order. It packs the entries that the record calls for. */
void recorded_names_write(struct recorded_names *lexicon, struct chunk_modules *modules,
                          uint64_t type, struct cursor fields, struct packer *packer);

/* Each puts what one entry says into the profile, or makes the cursor fail. */
void recorded_names_read_module(struct recorded_names *lexicon, struct cursor *fields);
void recorded_names_read_name(struct recorded_names *lexicon, struct cursor *fields);
