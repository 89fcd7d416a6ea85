/* What every view, report and export looks at: a profile as it stood at the last refresh. The feed
 * may read on meanwhile, which is how the screen pauses without losing anything. */
#pragma once

#include "viewer/analysis/call_tree.h"
#include "viewer/analysis/health.h"

struct study {
    struct feed *feed; /* borrowed */
    struct names *names;
    bool all_frames;
    struct health health;
    uint64_t revision; /* changes whenever the tree would */

    ARRAY(uint64_t) node_weights;
    struct call_tree tree;
    uint64_t tree_revision;
};

void study_init(struct study *study, struct feed *feed, bool all_frames);
void study_deinit(struct study *study);

/* Catches up with what the feed has read. */
void study_refresh(struct study *study);
/* The tree starts afresh, so ids of its calls mean nothing afterwards. */
void study_set_all_frames(struct study *study, bool all_frames);

/* By function. Built when first asked for, since folding takes some lookups. */
const struct call_tree *study_tree(struct study *study);

static inline double study_share(const struct study *study, uint64_t weight)
{
    return share_of(weight, study->health.totals.weight);
}

/* What the user should know of the numbers, or NULL. The caller frees it. */
char *study_warning(const struct study *study);
