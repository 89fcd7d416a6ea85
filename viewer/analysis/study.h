/* What every view, report and export looks at: the chosen part of a profile, as it stood at the
 * last refresh. The feed may read on meanwhile, which is how the screen pauses without losing
 * anything. */
#pragma once

#include "common/cli.h"
#include "viewer/analysis/filter.h"
#include "viewer/analysis/grep.h"
#include "viewer/analysis/health.h"
#include "viewer/analysis/snapshot.h"
#include "viewer/verdict/reader.h"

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

static inline bool time_is_chosen(struct time_choice time)
{
    return time.from || time.to || time.last;
}

enum top_grouping {
    TOP_BY_FUNCTION,
    TOP_BY_LINE,
    TOP_BY_LIBRARY,
    TOP_GROUPINGS
};

/* How views arrange what is shown. No number depends on it. */
struct arrangement {
    enum top_grouping top;
    bool has_top, has_rows; /* the user has named `top`, or `by_process` */
    bool is_inverted;       /* trees start from the innermost frames */
    bool by_process;        /* of the timeline's rows */
};

struct study_choice {
    const struct mode *mode; /* NULL: wall if the ring has it */
    struct filter filter;
    const char *grep;        /* only to start with; see study_set_grep */
    struct time_choice time; /* see study_set_time */
    bool all_frames, all_threads;
    bool merges_instructions; /* see study_merge_instructions */
    struct arrangement arrangement;
    struct chores *chores; /* for names; NULL to wait for each. Destroy them before the study. */
};

struct weighed_tree {
    struct call_tree tree;
    uint64_t revision;
};

struct study {
    struct feed *feed; /* borrowed */
    struct names *names;
    struct study_choice choice; /* after changing it, call study_reconsider */
    struct grep grep;
    struct health health;
    struct window window; /* as chosen: either end may be open */
    struct snapshot snapshot;
    struct calls calls;
    uint64_t generation, guesses; /* of the names, when it last caught up with them */
    uint64_t revision;            /* changes whenever any of the below may have */
    uint64_t scope_revision;      /* the same, but not for a mere change of window */

    struct stack_list shown;
    uint64_t total;
    uint64_t total_before_grep;
    size_t matching_threads, folded_threads;
    ARRAY(bool) matching;                          /* by thread */
    struct weighed_tree by_function[2], by_source; /* the former without and with all frames */

    struct stack_reader reader; /* see study_reader */

    struct study *base;            /* what it is compared with, or NULL */
    struct stack_list baseline;    /* what that shows, in our profile's ids */
    ARRAY(struct study *) retired; /* former bases, for which chores may still be at work */
    uint64_t functions_at_import;
    uint64_t thinnings; /* of the profile, when it last caught up with them */

    struct merger *merger;
    bool borrows_names; /* and the merger */
};

/* Copies the choice. Deinit it after a failure too. */
int study_init(struct study *study, struct feed *feed, const struct study_choice *choice,
               struct error *error);
void study_deinit(struct study *study);

/* Catches up with what the feed has read. */
void study_refresh(struct study *study);
/* A study that is not refreshed after a poll needs this instead, since the profile's ids may have
 * changed. It goes on showing the same time. */
void study_follow_thinning(struct study *study);
/* Catches up with the chores that names have been waiting for. */
void study_take_names(struct study *study);

/* Ids of calls may mean nothing any more after any of these. */
void study_reconsider(struct study *study);
void study_set_time(struct study *study, struct time_choice time);
void study_set_grep(struct study *study, const struct pattern *pattern);
/* For speed, while nothing is asked of native lines or addresses. */
void study_merge_instructions(struct study *study, bool merges);
/* Filters by that key of that thread; drops the filter where there is no such thing. */
void study_focus(struct study *study, enum filter_key key, uint32_t thread);

/* Takes that time of a feed, which it borrows and which may be its own, as the baseline. If that
 * lacks wall time, the mode becomes CPU time. */
void study_compare(struct study *study, struct feed *feed, struct time_choice time);
void study_stop_comparing(struct study *study);

/* Whether the user has asked for something that only the views of functions can show. */
static inline bool study_is_of_functions(const struct study *study)
{
    return study->base || study->choice.arrangement.has_top ||
           study->choice.arrangement.is_inverted;
}

static inline bool study_has_waits(const struct study *study)
{
    return study->health.has_waits && (!study->base || study->base->health.has_waits);
}

struct snapshot_source study_snapshot_source(const struct study *study);

/* The part of the window for which there are records. */
static inline struct window study_covered(const struct study *study)
{
    return window_overlap(study->window, study->health.known);
}

/* The part of that which a thread's own run covers, which in a merge may be less. */
static inline struct window thread_covered(const struct study *study, uint32_t thread)
{
    return window_overlap(study_covered(study),
                          profile_run_of(&study->feed->profile, thread)->known);
}

/* What a thread's shares are of. Without wall time, nothing tells how long it lived. */
static inline uint64_t thread_whole_time(const struct study *study, uint32_t thread)
{
    return study->health.has_waits ? study->snapshot.threads.items[thread].total
                                   : window_length(thread_covered(study, thread));
}

static inline bool study_matches(const struct study *study, uint32_t thread)
{
    return thread < study->matching.count && study->matching.items[thread];
}

static inline bool study_keeps_parked(const struct study *study)
{
    return study->choice.all_threads || filter_has(&study->choice.filter, FILTER_TID);
}

/* Whether a thread that matches is left out for being parked. */
bool study_folds(const struct study *study, uint32_t thread);
/* Where a stack ends as it is shown: a wait's kernel frames are folded away. */
uint32_t study_shown_node(const struct study *study, uint32_t node, struct activity activity);
/* Whether a stack passes --grep. All do if there is none. */
bool study_greps(struct study *study, uint32_t node, struct activity activity);
/* Whether a stack of the snapshot is shown; if so, its node becomes the one that is. */
bool study_shows(struct study *study, struct profile_stack *stack);

/* By function, and by line. Built when first asked for, since folding takes some lookups. */
struct call_tree *study_tree(struct study *study);
struct call_tree *study_source_tree(struct study *study);

/* Starts an empty tree of the caller's own, which folds frames as the study does. */
void study_start_tree(const struct study *study, struct call_tree *tree, bool by_line);

/* For what stacks mean in a training job. */
struct stack_reader *study_reader(struct study *study);

static inline double study_share(const struct study *study, uint64_t weight)
{
    return share_of(weight, study->total);
}

/* Those of everything, against which changes are measured. */
static inline struct weights study_all(const struct study *study)
{
    return (struct weights){.total = study->total,
                            .base_total = study->base ? study->base->total : 0};
}

/* In words; see study_text.c. */

/* "0:10 to 0:25", "last 30s" or "since attach". */
void study_add_time(const struct study *study, struct buffer *out);
/* "wall time of rank 1, last 30s, 12 parked threads folded" */
void study_add_scope(const struct study *study, struct buffer *out);
const char *study_why_empty(const struct study *study);
/* What the user should know of the numbers, or NULL. The caller frees it. */
char *study_warning(const struct study *study);
