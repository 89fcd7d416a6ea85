/* The `timeline` view's numbers. There is a row for each thread or process, and under a training
 * thread a row of its phases. A row has a cell for each step of the axis, which holds that step's
 * time by state or by phase. Zero-initialise one to start. */
#pragma once

#include "viewer/views/axis.h"

/* The first four are the states of a thread, less the waits for the GIL. */
enum cell_state {
    CELL_RUNNING,
    CELL_CPU_WAIT,
    CELL_SLEEPING,
    CELL_DISK_WAIT,
    CELL_GIL_WAIT,
    CELL_STATES
};

struct cell_state_name {
    const char *key, *words;
    const char *letter;
};

extern const struct cell_state_name cell_states[CELL_STATES];

struct timeline_cell {
    uint64_t parts[PHASES]; /* the time that passes --grep: by state, or in its own row by phase */
    uint64_t whole;
};

struct timeline_row {
    uint32_t thread;     /* a process's first */
    size_t first, count; /* among the timeline's threads */
    bool shows_phases;   /* of a training thread, under the row of its states */
};

struct timeline {
    ARRAY(struct timeline_row) rows;
    ARRAY(uint32_t) threads;
    bool by_process;
};

/* The rows of the threads that were there and not parked, by that snapshot. */
void timeline_compute(struct timeline *timeline, struct analysis *analysis,
                      const struct snapshot *snapshot, bool by_process);
void timeline_deinit(struct timeline *timeline);
void timeline_add_label(const struct timeline *timeline, const struct timeline_row *row,
                        const struct profile *profile, struct buffer *out);

/* The time that it can show. The last moments of a live run have their waits but not yet their
 * running, and so would seem to be all waiting. */
struct window timeline_known(const struct analysis *analysis);

/* `cells` has room for those of the axis. */
void timeline_fill(const struct timeline *timeline, const struct timeline_row *row,
                   struct analysis *analysis, const struct axis *axis, struct timeline_cell *cells);

/* The state or phase with the most time, or -1 if the cell has none. */
int timeline_cell_largest(const struct timeline_cell *cell);
