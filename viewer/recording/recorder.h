/* Writes what a feed reads as a recording. It takes the records in place of the feed's decoders and
 * copies their bytes unchanged, so its memory does not grow with the run. Between them it puts the
 * names of native frames and, at each flush, every run's header, which tells a reader up to what
 * time the records are whole. It borrows all that it is given. */
#pragma once

#include "viewer/input/feed.h"
#include "viewer/recording/name_recorder.h"

/* What is left of the runs whose records are filtered on their way to the recorder. */
struct recorder_scope {
    struct window time;
    bool has_waits;
};

/* What has been written of one run. */
struct recorded_run {
    uint32_t number; /* in the recording; zero until it is there */
    bool is_left_out;
    uint64_t position; /* in the ring's stream, as far as the recording has told it */
    bool has_begun;
    uint64_t next_sample;    /* by the agent's count */
    struct id_table modules; /* the profile's id for each of the current chunk's */
};

struct recorder {
    struct feed *feed;
    const struct recorder_scope *scope; /* NULL: all of it */
    struct block_writer *writer;
    struct name_recorder name_recorder;
    ARRAY(struct recorded_run) runs; /* by their places in the table */
    uint32_t run_count, current;     /* by their numbers */
    uint64_t missed; /* samples that a ring overwrote after its recording had begun */
};

/* The feed must not have been polled. */
void recorder_init(struct recorder *recorder, struct feed *feed, const struct recorder_scope *scope,
                   FILE *out);
void recorder_deinit(struct recorder *recorder);

/* For a run of a merge, none of whose records it has been given. */
void recorder_leave_out(struct recorder *recorder, const struct run *run);
/* Records which sources of that merge gave nothing, and why. */
void recorder_note_absences(struct recorder *recorder, const struct feed *merge);

/* Both return zero or an errno. The first makes all that the feed has read readable; the second
 * also marks the recording as whole. */
int recorder_flush(struct recorder *recorder);
int recorder_finish(struct recorder *recorder);
