/* The numbers of the `cuda` view, grouped by call, by kernel or by calling line. They have two
 * origins, which each row keeps apart: the calls that probes counted and timed (`amounts`), and the
 * time that samples found in the driver (`sampled`).
 *
 * Probes report totals, and take a stack for only some calls. So the stacks of a thread and
 * function are scaled to its totals, and only say how those divide. A row is an estimate if it was
 * scaled, or if calls were missed. Zero-initialise a table to start. */
#pragma once

#include "viewer/analysis/analysis.h"

enum driver_grouping {
    DRIVER_BY_CALL,
    DRIVER_BY_KERNEL,
    DRIVER_BY_LINE,
    DRIVER_GROUPINGS
};

/* Members that the grouping has no use for are zero. */
struct driver_subject {
    uint32_t call, kernel_name; /* strings */
    uint32_t frame;             /* the line, or what launched a kernel without a name */
    uint32_t operation;         /* a function */
};

struct driver_row {
    struct driver_subject subject;
    uint64_t key;
    struct call_amounts amounts;
    uint64_t sampled;
    uint64_t counted; /* of the calls, those that were not scaled up from windows */
    bool is_estimated;
    bool has_unconfirmed_name;
    bool has_missed; /* calls went by while the probes were off */
};

/* A stack, or without a node a total, that went into a row. */
struct driver_part {
    uint64_t key;
    struct call_tally tally;
    uint64_t sampled;
};

struct driver_table {
    ARRAY(struct driver_row) rows; /* most time first */
    ARRAY(struct driver_part) parts;
};

void driver_table_compute(struct driver_table *table, struct analysis *analysis,
                          enum driver_grouping grouping);
void driver_table_deinit(struct driver_table *table);
#define AUTO_DRIVER_TABLE __attribute__((cleanup(driver_table_deinit)))

/* Whether the end of some calls was not seen, so that their time and result are not known. */
static inline bool driver_row_has_untimed(const struct driver_row *row)
{
    const struct call_amounts *amounts = &row->amounts;
    return !amounts->timed || amounts->untimed ||
           (amounts->timed < amounts->calls && !amounts->excess);
}

/* By the probes or by the samples, whichever knows it better. */
uint64_t driver_row_time(const struct driver_row *row);

struct driver_range {
    uint64_t least, most; /* UINT64_MAX where there is no telling */
};

/* What the true count and time of an estimate lie within. Returns false if the row has no range. */
bool driver_row_ranges(const struct driver_row *row, struct driver_range *calls,
                       struct driver_range *time);

/* Of the threads' time, by whichever of the two saw more: probes miss a call that has not ended. */
double driver_row_share(const struct driver_row *row, const struct analysis *analysis);

/* Of a row by call: the latency that this share of its timed calls stayed within. */
uint64_t driver_row_quantile(const struct driver_row *row, const struct analysis *analysis,
                             double share);

/* A row's totals by stream, direction and grid, most calls first. The caller frees them. */
struct call_tally *driver_row_variants(const struct driver_table *table,
                                       const struct driver_row *row, size_t *count);

/* A row's stacks, keyed by their call in `tree`, most time first. The caller frees them. */
struct driver_row *driver_row_stacks(const struct driver_table *table, const struct driver_row *row,
                                     struct call_tree *tree, size_t *count);
