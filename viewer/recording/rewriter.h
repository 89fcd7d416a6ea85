/* Writes some of a chunk's records as a new chunk, with just the definitions that they use.
 *
 * The rewriter is given every definition of the old chunk, and those timed records that are to be
 * kept. It copies a definition when a record first refers to it, and gives it the next free id. It
 * finds the ids by the layouts in ring_records.h, and copies all other bytes as they are, so fields
 * of a newer agent survive. After damage it writes no more of that chunk, and sets `has_failed`.
 * Zero-initialise one to start. */
#pragma once

#include "common/alloc.h"
#include "common/ring_records.h"

/* A sample, or any other record with a time. Its ids are those of the old chunk. */
struct timed_record {
    enum ring_record type;
    uint64_t thread, node, time, weight, flags;
    uint64_t state;     /* of a time or a status; it is also in `rest` */
    struct cursor rest; /* the fields after the flags */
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
    ARRAY(struct definition) definitions[RING_RECORD_TYPES]; /* these two by record type */
    uint32_t written[RING_RECORD_TYPES];
};

void rewriter_deinit(struct rewriter *rewriter);

/* Forgets the old chunk, and ends the new one. */
void rewriter_reset(struct rewriter *rewriter);
/* Takes a definition of the old chunk. */
void rewriter_define(struct rewriter *rewriter, enum ring_record type, struct cursor fields);
/* The fields of one that it has taken. They last until the next. */
struct cursor rewriter_recall(struct rewriter *rewriter, enum ring_record type, uint64_t number);

/* Begins the new chunk, unless it is open already. */
void rewriter_open(struct rewriter *rewriter, uint64_t samples_before, uint64_t time);
void rewriter_write(struct rewriter *rewriter, struct timed_record record);
