/* The monitor keeps an analysis up to date with a feed that may still grow. It alone decides when
 * to do these three things, and it knows nothing of the screen:
 *
 * - To poll is to decode what the sources have gained into the profile. That is done on time, even
 *   during a pause, so that a ring does not overwrite what we have not read.
 * - To thin is to shrink a profile that has reached its bound. It happens between two records of a
 *   poll and changes ids, so whoever keeps one must compare `analysis.thinnings` afterwards.
 * - To refresh is to have the analysis take in what was polled. The slower that and the drawing
 *   after it are, the less often they are done.
 *
 * A loop calls monitor_catch_up, shows the analysis, calls monitor_schedule, and then waits. */
#pragma once

#include "viewer/analysis/analysis.h"

struct monitor {
    struct analysis analysis;
    struct work_queue *queue; /* NULL unless names are read in the background */
    uint32_t kept_thread;     /* an id that the caller may set, and that follows any thinning */
    bool is_paused;

    uint64_t poll_due, refresh_due, names_due;
    uint64_t hidden_until; /* the first results are not worth showing yet; else zero */
    bool has_built_trees;
    struct {
        uint64_t began, cpu_time;
        bool has_polled, has_refreshed;
    } turn;
};

/* For a feed that has no analysis yet. The first waits for nothing; the second is as feed_drain. */
void monitor_load(struct feed *feed);
void monitor_load_to_end(struct feed *feed);

/* Borrows the feed. One that `is_live` has its names read in the background, and expects to be
 * polled for long. Deinit it after a failure too, and before any feed that it has analysed. */
int monitor_init(struct monitor *monitor, struct feed *feed, const struct query *query,
                 bool is_live, struct error *error);
void monitor_deinit(struct monitor *monitor);

/* Polls now, and then refreshes unless it is to be paused. */
void monitor_update(struct monitor *monitor, bool is_paused);

/* Does what is due. */
void monitor_catch_up(struct monitor *monitor);
/* Sets what is due next by how long this turn took. Returns whether to show its results. */
bool monitor_schedule(struct monitor *monitor);
/* For when they have been shown: builds ahead what would take longer than a key should. */
void monitor_prepare(struct monitor *monitor);
/* The next turn is due at that time, or once `names_due` has passed and the queue has news. */
uint64_t monitor_next_turn(const struct monitor *monitor);
