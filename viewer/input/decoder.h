/* Parses ring records into a profile, trusting none of their bytes. It borrows the profile.
 * Zero-initialise one, with its profile, to start. */
#pragma once

#include "viewer/input/ring_reader.h"
#include "viewer/model/profile.h"

struct decoder {
    struct profile *profile;
    uint32_t run;   /* the profile's */
    uint64_t shift; /* from the run's clock to the profile's, modulo 2^64 */
    uint64_t samples;
    uint64_t first_time, last_time; /* of its records, by the profile's clock */
    uint64_t overwritten;           /* samples that were written, and gone before we came to them */
    uint64_t damaged_chunks;        /* of which only the part before the damage was read */

    /* The current chunk. */
    enum {
        CHUNK_UNUSABLE,
        CHUNK_UNOPENED,
        CHUNK_OPEN
    } state;
    uint64_t time;                           /* of its last record that has one */
    ARRAY(uint32_t) ids[RING_RECORD_SAMPLE]; /* by record type: the profile's id for each of its */
    ARRAY(struct profile_frame) code_frames; /* a frame of each of its codes */
};

void decoder_deinit(struct decoder *decoder);
/* Begin each piece, and then read its records. Reading stops early, and returns true, after a
 * record that leaves the profile over its bound; the caller may then thin that, and go on with
 * `rest`. */
void decoder_begin(struct decoder *decoder, const struct ring_piece *piece);
bool decoder_read(struct decoder *decoder, struct span *rest);
/* Before and after the profile is thinned. */
void decoder_pin(const struct decoder *decoder, struct pins *pins);
void decoder_renumber(struct decoder *decoder, const struct renumbering *new);

/* The fields of a process's record. Its strings are still the record's bytes. */
struct process_record {
    struct profile_process process;
    struct span name, command, problem;
};

struct process_record decoder_take_process(struct cursor *fields);

/* The fields of a module's record. Only its strings are added to the profile. */
struct profile_module decoder_take_module(struct profile *profile, struct cursor *fields);
