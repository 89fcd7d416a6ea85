/* Ranks that spend their time alike, taken together. The groups borrow the table's rows. */
#pragma once

#include "viewer/names/process_set.h"
#include "viewer/verdict/rank_table.h"

#define RANKS_GROUPED_FROM 5 /* fewer are shown one by one */

struct rank_group {
    uint32_t id; /* at least 2, and the same for as long as they differ in the same way */
    ARRAY(const struct rank_row *) rows;
    struct process_set ranks;
    bool is_late, is_brief;
    uint64_t total, by_phase[PHASES];
    double waiting; /* the share of `total` */
    /* The function in which each exceeds the others, by the line of the one that does most. */
    uint32_t frame, function;
    double least_share, most_share;
    double own_share, others_share; /* the means of the ranks within the group, and outside it */
};

struct rank_groups {
    ARRAY(struct rank_group) all; /* the late ones, and then from the smallest up */
};

struct rank_groups rank_groups_of(const struct rank_table *table);
/* A group of its own for each rank of the group with that id, or for zero of the job. The late
 * ones come first, and then all in order. */
struct rank_groups rank_groups_apart(const struct rank_table *table, uint32_t id);
void rank_groups_deinit(struct rank_groups *groups);
#define AUTO_RANK_GROUPS __attribute__((cleanup(rank_groups_deinit)))
