/* One reading of the variables in a thread's frames of the user's own code. Secrets are dropped as
 * they are read. Whether the values belong together is for the caller to tell: see locals.h. */
#pragma once

#include "agent/python/interpreter.h"
#include "agent/python/variables.h"
#include "agent/python/walker.h"
#include "common/ring_locals.h"

struct local {
    char *name, *type, *text; /* the last two may be NULL */
    enum local_kind kind;
    int64_t number;
    uint64_t digest;       /* of the object's address and all that we know of it */
    unsigned changing_for; /* further readings, in which it must stay the same */
};

struct local_frame {
    struct python_frame place;
    char *function;
    uint32_t first_line, depth;
    ARRAY(struct local) variables;
    size_t left_out;
    bool is_new; /* the reading before did not have this call */
};

struct reading {
    ARRAY(struct local_frame) frames; /* innermost first */
    uint32_t user_frames;             /* with those beyond the bound */
};

/* `sample` has the thread's ids, and is used as room to work in. Frames that ended during the
 * reading are left out. */
struct reading reading_take(struct interpreter *interpreter, struct python_walker *walker,
                            struct capture_sample *sample);
void reading_deinit(struct reading *reading);

/* Notes in `reading` which frames are new since `before`, and which variables have changed.
 * Returns whether any of the latter has. */
bool reading_compare(struct reading *reading, const struct reading *before);

enum reading_trust {
    READING_OF_STILL,   /* the thread is in a long wait: every value stands */
    READING_OF_PAUSED,  /* it did not run as we read, but will: changing values were true once */
    READING_OF_RUNNING, /* only what has not changed is known */
};

/* As ring_locals.h describes, in at most `room` bytes. Inner frames get the room first. */
void reading_encode(const struct reading *reading, enum reading_trust trust, size_t room,
                    struct buffer *out);
