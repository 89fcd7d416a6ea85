/* The training steps that the agent has reported, as one list of runs for each thread.
 *
 * At its bound the log is coarsened. Its older part is cut into slices of equal time, and the steps
 * of one slice that fall in the same bucket of length become one run. Percentiles are taken from
 * those same buckets, so the count, the median and the tail stay as they were; only the order
 * within a slice is lost. Zero-initialise a log to start. */
#pragma once

#include "common/alloc.h"
#include "common/clock.h"
#include "viewer/model/window.h"

#define STEP_BUCKETS_PER_OCTAVE 64
#define STEP_OCTAVE_FIRST 10 /* a microsecond */
#define STEP_OCTAVES 36      /* up to 19 hours */
#define STEP_BUCKETS (STEP_OCTAVES * STEP_BUCKETS_PER_OCTAVE)

/* Steps of one thread that took `time` in all. A count without a time is of steps whose beginning
 * was not seen. A time without a count is a stretch in which no step ended. */
struct step_run {
    uint64_t end, time;
    uint64_t number_plus_1; /* the job's own, for the last step that had ended; or zero */
    uint32_t count;
    uint32_t spread_ms; /* of a coarsened run's slice; zero if its steps ran back to back */
    uint32_t blur_us;   /* by which a step's length may be off */
    bool is_averaged;   /* several steps were timed as one */
    bool is_bursty;     /* and they are known to differ much in length */
};

struct step_runs {
    struct step_run *items; /* by their ends */
    size_t count, capacity;
};

struct step_track {
    struct step_runs runs;
    uint32_t signal, passes; /* of its latest steps, as in the ring */
};

struct step_log {
    ARRAY(struct step_track) threads;
    size_t runs, runs_left; /* in all tracks: now, and after the last coarsening */
    uint64_t coarse_until, slice;
    uint64_t dropped; /* steps of threads that thinning has aggregated */
};

void step_log_deinit(struct step_log *log);
/* Coarsens the log if it has outgrown `bytes_max`. */
void step_log_add(struct step_log *log, uint32_t thread, struct step_run run, size_t bytes_max);
void step_log_drop(struct step_log *log, uint32_t thread);
/* Takes the new id for each old one. No two threads with steps may get the same. */
void step_log_renumber(struct step_log *log, const uint32_t *threads);
const struct step_track *step_log_track(const struct step_log *log, uint32_t thread);

/* Keeps the runs in order. If the new one does not continue the last, a step is counted as having
 * ended where it begins. */
void step_runs_add(struct step_runs *runs, struct step_run run);
/* The index of the first run that ends after that time. */
size_t step_runs_after(const struct step_runs *runs, uint64_t time);

static inline struct window step_run_window(const struct step_run *run)
{
    return (struct window){
        sub_sat(run->end, run->spread_ms ? run->spread_ms * MILLISECOND : run->time), run->end};
}

/* Of each of its steps; zero if it has none that were timed. */
static inline uint64_t step_run_length(const struct step_run *run)
{
    return run->count ? run->time / run->count : 0;
}

/* A bucket is at most 1.6% wide. */
static inline uint32_t step_bucket(uint64_t length)
{
    if (length < (uint64_t)1 << STEP_OCTAVE_FIRST)
        return 0;
    uint32_t octave = 63 - __builtin_clzll(length);
    uint32_t within =
        (length / (((uint64_t)1 << octave) / STEP_BUCKETS_PER_OCTAVE)) % STEP_BUCKETS_PER_OCTAVE;
    return min_u64((octave - STEP_OCTAVE_FIRST) * STEP_BUCKETS_PER_OCTAVE + within,
                   STEP_BUCKETS - 1);
}
