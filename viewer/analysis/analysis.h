/* What every view, report and export looks at: the chosen part of a profile, as it stood at the
 * last refresh. The feed may read on meanwhile, which is how the screen pauses without losing
 * anything. */
#pragma once

#include "common/cli.h"
#include "viewer/analysis/filter.h"
#include "viewer/analysis/grep.h"
#include "viewer/analysis/health.h"
#include "viewer/analysis/snapshot.h"
#include "viewer/classify/stack_classifier.h"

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
struct time_range {
    uint64_t from, to;
    uint64_t last; /* before `to`, or before the latest record */
};

static inline bool time_is_chosen(struct time_range time)
{
    return time.from || time.to || time.last;
}

struct query {
    const struct mode *mode; /* NULL: wall if the ring has it */
    struct filter filter;
    const char *grep;       /* only to start with; see analysis_set_grep */
    struct time_range time; /* see analysis_set_time */
    bool all_frames, all_threads;
    bool merges_instructions; /* see analysis_merge_instructions */
    struct work_queue
        *queue; /* for names; NULL to wait for each. Destroy them before the analysis. */
};

struct weighed_tree {
    struct call_tree tree;
    uint64_t revision;
};

struct analysis {
    struct feed *feed; /* borrowed */
    struct names *names;
    struct query query; /* after changing it, call analysis_reconsider */
    struct grep grep;
    struct health health;
    struct window window; /* as chosen: either end may be open */
    struct snapshot snapshot;
    struct calls calls;
    uint64_t generation, provisional; /* of the names, when it last caught up with them */
    uint64_t revision;                /* changes whenever any of the below may have */
    uint64_t scope_revision;          /* the same, but not for a mere change of window */

    struct stack_list shown;
    uint64_t total;
    uint64_t total_before_grep;
    size_t matching_threads, hidden_threads;
    ARRAY(bool) matching;                          /* by thread */
    struct weighed_tree by_function[2], by_source; /* the former without and with all frames */

    struct stack_classifier classifier; /* see analysis_classifier */

    struct analysis *base;            /* what it is compared with, or NULL */
    struct stack_list baseline;       /* what that shows, in our profile's ids */
    ARRAY(struct analysis *) retired; /* former bases, for which work items may still be at work */
    uint64_t functions_at_import;
    uint64_t thinnings; /* of the profile, when it last caught up with them */

    struct stack_merger *merger;
    bool borrows_names; /* and the merger */
};

/* Copies the choice. Deinit it after a failure too. */
int analysis_init(struct analysis *analysis, struct feed *feed, const struct query *choice,
                  struct error *error);
void analysis_deinit(struct analysis *analysis);

/* Catches up with what the feed has read. */
void analysis_refresh(struct analysis *analysis);
/* An analysis that is not refreshed after a poll needs this instead, since the profile's ids may
 * have changed. It goes on showing the same time. */
void analysis_follow_thinning(struct analysis *analysis);
/* Catches up with the work items that names have been waiting for. */
void analysis_take_names(struct analysis *analysis);

/* Ids of calls may mean nothing any more after any of these. */
void analysis_reconsider(struct analysis *analysis);
void analysis_set_time(struct analysis *analysis, struct time_range time);
void analysis_set_grep(struct analysis *analysis, const struct pattern *pattern);
/* For speed, while nothing is asked of native lines or addresses. */
void analysis_merge_instructions(struct analysis *analysis, bool merges);
/* Filters by that key of that thread; drops the filter where there is no such thing. */
void analysis_focus(struct analysis *analysis, enum filter_key key, uint32_t thread);

/* Takes that time of a feed, which it borrows and which may be its own, as the baseline. If that
 * lacks wall time, the mode becomes CPU time. */
void analysis_compare(struct analysis *analysis, struct feed *feed, struct time_range time);
void analysis_stop_comparing(struct analysis *analysis);

static inline bool analysis_has_waits(const struct analysis *analysis)
{
    return analysis->health.has_waits && (!analysis->base || analysis->base->health.has_waits);
}

struct snapshot_source analysis_snapshot_source(const struct analysis *analysis);

/* The part of the window for which there are records. */
static inline struct window analysis_covered(const struct analysis *analysis)
{
    return window_overlap(analysis->window, analysis->health.known);
}

/* The part of that which a thread's own run covers, which in a merge may be less. */
static inline struct window thread_covered(const struct analysis *analysis, uint32_t thread)
{
    return window_overlap(analysis_covered(analysis),
                          profile_run_of(&analysis->feed->profile, thread)->known);
}

/* What a thread's shares are of. Without wall time, nothing tells how long it lived. */
static inline uint64_t thread_whole_time(const struct analysis *analysis, uint32_t thread)
{
    return analysis->health.has_waits ? analysis->snapshot.threads.items[thread].total
                                      : window_length(thread_covered(analysis, thread));
}

static inline bool analysis_matches(const struct analysis *analysis, uint32_t thread)
{
    return thread < analysis->matching.count && analysis->matching.items[thread];
}

static inline bool analysis_keeps_parked(const struct analysis *analysis)
{
    return analysis->query.all_threads || filter_has(&analysis->query.filter, FILTER_TID);
}

/* Whether a thread that matches is left out for being parked. */
bool analysis_hides_thread(const struct analysis *analysis, uint32_t thread);
/* Where a stack ends as it is shown: a wait's kernel frames are folded away. */
uint32_t analysis_shown_node(const struct analysis *analysis, uint32_t node,
                             struct activity activity);
/* Whether a stack passes --grep. All do if there is none. */
bool analysis_greps(struct analysis *analysis, uint32_t node, struct activity activity);
/* Whether a stack of the snapshot is shown; if so, its node becomes the one that is. */
bool analysis_shows(struct analysis *analysis, struct profile_stack *stack);

/* By function, and by line. Built when first asked for, since folding takes some lookups. */
struct call_tree *analysis_tree(struct analysis *analysis);
struct call_tree *analysis_source_tree(struct analysis *analysis);

/* Starts an empty tree of the caller's own, which folds frames as the analysis does. */
void analysis_start_tree(const struct analysis *analysis, struct call_tree *tree, bool by_line);

/* For what stacks mean in a training job. */
struct stack_classifier *analysis_classifier(struct analysis *analysis);

static inline double analysis_share(const struct analysis *analysis, uint64_t weight)
{
    return share_of(weight, analysis->total);
}

/* Those of everything, against which changes are measured. */
static inline struct weights analysis_all(const struct analysis *analysis)
{
    return (struct weights){.total = analysis->total,
                            .base_total = analysis->base ? analysis->base->total : 0};
}

/* In words; see analysis_text.c. */

/* "0:10 to 0:25", "last 30s" or "since attach". */
void analysis_add_time(const struct analysis *analysis, struct buffer *out);
/* "wall time of rank 1, last 30s, 12 parked threads folded" */
void analysis_add_scope(const struct analysis *analysis, struct buffer *out);
const char *analysis_why_empty(const struct analysis *analysis);
/* What the user should know of the numbers, or NULL. The caller frees it. */
char *analysis_warning(const struct analysis *analysis);
