/* Writes some of a chunk's records as a new chunk, with just the definitions that they use.
 * Zero-initialise one to start. */
#pragma once

#include "common/alloc.h"
#include "common/buffer.h"
#include "ring_format.h"

/* A sample, or any other record with a time. References are those of the old chunk. */
struct timed_record {
    enum ring_record type;
    uint64_t thread, node, time, weight, flags;
    struct cursor rest;
};

struct definition {
    union {
        struct {
            uint32_t at, size; /* of its fields */
        };
        struct {
            uint32_t parent, frame; /* of a node */
        };
    };
    uint32_t number; /* in the new chunk; zero until it is used */
};

struct rewriter {
    struct buffer out; /* the new records; the owner may empty it at any time */
    bool is_open;      /* the new chunk has been begun */
    bool has_failed;   /* the old one is damaged, and no more of it is written */

    uint64_t time;
    struct buffer fields;
    ARRAY(struct definition) definitions[RING_RECORD_SAMPLE]; /* these two by record type */
    uint32_t written[RING_RECORD_SAMPLE];
};

void rewriter_deinit(struct rewriter *rewriter);

/* Forgets the old chunk, and ends the new one. */
void rewriter_reset(struct rewriter *rewriter);
/* Takes a record from a process to nodes. */
void rewriter_define(struct rewriter *rewriter, enum ring_record type, struct cursor fields);
/* The fields of one that it has taken. They last until the next. */
struct cursor rewriter_recall(struct rewriter *rewriter, enum ring_record type, uint64_t number);

/* Unless it is open already. */
void rewriter_open(struct rewriter *rewriter, uint64_t samples_before, uint64_t time);
void rewriter_write(struct rewriter *rewriter, struct timed_record record);
