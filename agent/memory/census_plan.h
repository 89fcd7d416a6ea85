/* Decides when a census of pages is worth its cost, and whether the last one still holds.
 *
 * A forked worker that writes to its parent's pages gets copies of them. The job grows, but no
 * process's count of pages does, and only a census shows it. What gives it away cheaply is that the
 * job's pool grows by more than the processes do; the difference is the *unexplained* memory. When
 * that moves, a census is taken. If it finds that sharing has changed, the job is *drifting*, and
 * gets one after another. If not, a neighbour was the cause, and the next alarm is believed later.
 *
 * Censuses are paid from savings, which a steady income fills up. The less there is, the further
 * apart they are. Nothing here reads a clock or a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct census_plan {
    uint64_t last, cost; /* when the last began, and its ns; before the first, a guess at those */
    uint64_t spent;      /* of the savings */
    uint64_t calm_for;   /* alarms are ignored for so long after the last */
    int64_t unexplained; /* when the last began */
    bool has_census, is_needed, is_drifting;
    bool is_doubted; /* until the pool has been read again, and agrees */
};

/* The change in bytes that is too small to matter in a job of that size. */
uint64_t census_tolerance(uint64_t job_bytes);

/* Call it for each reading of the pool. */
void census_plan_note_pool(struct census_plan *plan, int64_t unexplained, uint64_t tolerance);
bool census_plan_is_due(const struct census_plan *plan, uint64_t now);
void census_plan_begin(struct census_plan *plan, uint64_t now, int64_t unexplained);
void census_plan_end(struct census_plan *plan, uint64_t cost, bool found_change);

/* Whether what was shared at the last census can be taken to be shared still. */
static inline bool census_plan_holds(const struct census_plan *plan)
{
    return !plan->is_needed && !plan->is_drifting && !(plan->is_doubted && !plan->calm_for);
}
