/* What probes and counters have reported. A tally sums up the calls of one site: a thread, a
 * function and what else tells calls apart. `struct calls` has the sums of the whole run, and the
 * log has each report with its time, so that the sums of any window can be made again. Log entries
 * refer to sums by index. All other ids are the profile's. Zero-initialise either to start. */
#pragma once

#include "common/idmap.h"
#include "ring_format.h"
#include "viewer/model/track.h"

/* The flags that say how calls were counted, and not what they were. */
#define CALL_FLAGS_OF_METHOD \
    (RING_CALL_ESTIMATED | RING_CALL_MISSED | RING_CALL_FROM_WINDOW | RING_CALL_NAME_UNCONFIRMED)

/* What tells calls apart. It has no padding. */
struct call_site {
    uint32_t thread;
    uint32_t node; /* zero: a total; else a sampled stack, which only divides the totals */
    uint32_t function, kernel_name; /* strings; the latter may be zero */
    uint32_t flags;                 /* enum ring_call_flag */
    uint32_t direction;             /* enum ring_direction */
    uint64_t stream, kernel;        /* handles */
    uint32_t grid[3], block[3];
};

/* The site with only its thread and function, for when there is no room for more. */
static inline struct call_site call_site_in_brief(const struct call_site *site,
                                                  uint32_t unknown_node)
{
    return (struct call_site){.thread = site->thread,
                              .node = site->node ? unknown_node : 0,
                              .function = site->function,
                              .flags = site->flags & CALL_FLAGS_OF_METHOD};
}

struct call_amounts {
    uint64_t calls, timed, errors, bytes;
    uint64_t time, longest; /* of the timed ones */
    /* Only for a count that is estimated from windows. It is too high by `excess` if the probes
     * took only time that the thread would have waited anyway. `variance` is its sampling error. */
    uint64_t excess, variance;
    uint64_t untimed; /* calls in timing windows whose end was not seen */
};

struct call_tally {
    struct call_site site;
    struct call_amounts amounts;
};

struct latency_tally {
    uint32_t thread, function, bucket;
    uint64_t count;
};

struct counter {
    uint32_t name, label; /* strings */
    uint32_t run, unused; /* what tells counters apart has no padding */
    uint32_t process;     /* zero: of the whole device, or the whole job */
    int32_t device;       /* negative for none */
    uint64_t last, span;
    double integral; /* of the value over the span */
};

struct calls {
    ARRAY(struct call_tally) tallies;
    ARRAY(struct latency_tally) latencies;
    ARRAY(struct counter) counters;
    struct idmap ids;
};

enum call_entry_kind {
    ENTRY_TALLY,
    ENTRY_LATENCY,
    ENTRY_READING,
    ENTRY_KINDS
};

/* What one report added to the entry at `index` of the table of its kind. */
struct call_entry {
    uint64_t time;
    enum call_entry_kind kind;
    uint32_t index;
    union {
        struct call_amounts amounts; /* of a latency, only the calls */
        struct {
            uint64_t last, span;
            double integral;
        } reading;
    };
};

struct call_log {
    ARRAY(struct call_entry) entries;
};

void calls_deinit(struct calls *calls);
/* What was reported within the window. The copy is for reading only. */
void calls_copy_within(struct calls *copy, const struct calls *calls, const struct call_log *log,
                       struct window window);

void call_amounts_add(struct call_amounts *sum, const struct call_amounts *part);
/* Each returns its entry for the log, without the time. */
struct call_entry calls_add(struct calls *calls, const struct call_tally *tally);
struct call_entry calls_add_latency(struct calls *calls, struct latency_tally tally);
/* A reading is a counter with its last value and span. */
struct call_entry calls_add_reading(struct calls *calls, struct counter reading);

/* Merges the entries that thinning has made equal, and mends the log's indexes. */
void calls_merge_alike(struct calls *calls, struct call_log *log);

/* Returns how many entries the coarse part has left. */
size_t call_log_coarsen(struct call_log *log, struct coarseness coarseness);

static inline double counter_mean(const struct counter *counter)
{
    return counter->span ? counter->integral / (double)counter->span : (double)counter->last;
}
