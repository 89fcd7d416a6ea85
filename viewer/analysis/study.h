/* What every view, report and export looks at: the chosen part of a profile, as it stood at the
 * last refresh. The feed may read on meanwhile, which is how the screen pauses without losing
 * anything. */
#pragma once

#include "common/cli.h"
#include "viewer/analysis/call_tree.h"
#include "viewer/analysis/filter.h"
#include "viewer/analysis/health.h"
#include "viewer/analysis/snapshot.h"

struct mode {
    const char *name, *title;
};

enum {
    MODE_WALL,
    MODE_CPU
};

extern const struct mode modes[];
extern const struct choices mode_choices;

/* Nanoseconds; `from` and `to` count from the start of sampling. Zero leaves each open. */
struct time_choice {
    uint64_t from, to;
    uint64_t last; /* before `to`, or before the latest record */
};

struct study_choice {
    const struct mode *mode; /* NULL: wall if the ring has it */
    struct filter filter;
    struct time_choice time; /* change it with study_set_time */
    bool all_frames, all_threads;
};

struct study {
    struct feed *feed; /* borrowed */
    struct names *names;
    struct study_choice choice; /* after changing it, call study_reconsider */
    struct health health;
    struct window window; /* as chosen: either end may be open */
    struct snapshot snapshot;
    struct calls calls;
    uint64_t revision; /* changes whenever any of the below may have */

    ARRAY(struct profile_stack) shown;
    uint64_t total;
    size_t matching_threads, folded_threads;
    struct call_tree tree;
    uint64_t tree_revision;
};

/* Copies the choice. Deinit it after a failure too. */
int study_init(struct study *study, struct feed *feed, const struct study_choice *choice,
               struct error *error);
void study_deinit(struct study *study);

/* Catches up with what the feed has read. */
void study_refresh(struct study *study);
/* If `all_frames` has changed the tree starts afresh, and ids of its calls mean nothing any more.
 */
void study_reconsider(struct study *study);
void study_set_time(struct study *study, struct time_choice time);
/* Filters by that key of that thread; drops the filter where there is no such thing. */
void study_focus(struct study *study, enum filter_key key, uint32_t thread);

/* The part of the window for which there are records. */
static inline struct window study_covered(const struct study *study)
{
    return window_overlap(study->window, study->health.known);
}

bool study_matches(const struct study *study, uint32_t thread);
/* Whether a thread that matches is left out for being parked. */
bool study_folds(const struct study *study, uint32_t thread);
/* Where a stack ends as it is shown: a wait's kernel frames are folded away. */
uint32_t study_shown_node(const struct study *study, uint32_t node, struct activity activity);

/* Whether a stack of the snapshot is shown; if so, its node becomes the one that is. */
bool study_shows(struct study *study, struct profile_stack *stack);

/* By function. Built when first asked for, since folding takes some lookups. */
const struct call_tree *study_tree(struct study *study);

static inline double study_share(const struct study *study, uint64_t weight)
{
    return share_of(weight, study->total);
}

/* "wall time of rank 1; 12 parked threads folded" */
void study_add_scope(const struct study *study, struct buffer *out);
const char *study_why_empty(const struct study *study);
/* What the user should know of the numbers, or NULL. The caller frees it. */
char *study_warning(const struct study *study);
