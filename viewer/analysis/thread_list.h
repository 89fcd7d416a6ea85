/* The `threads` view as rows: each process, and under it each thread with its time by state.
 * Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/analysis.h"

enum thread_row_kind {
    ROW_PROCESS,
    ROW_THREAD,
    ROW_PARKED
};

struct thread_row {
    enum thread_row_kind kind;
    uint32_t thread; /* for the other kinds, the process's first */
    uint32_t parked; /* how many */
};

struct thread_table {
    ARRAY(struct thread_row) rows;
};

void thread_table_compute(struct thread_table *table, const struct analysis *analysis);
void thread_table_deinit(struct thread_table *table);

/* Where a row's text puts the thread's name and what follows; a thread's is meant for 80 columns.
 */
extern const char thread_table_titles[];
void thread_row_add_text(const struct thread_row *row, const struct analysis *analysis,
                         struct buffer *out);

/* Into the order in which people look for them: ranks before others, the running before the ended,
 * and in each process the main thread and then the busiest. */
void threads_sort(uint32_t *threads, size_t count, const struct profile *profile,
                  const struct snapshot *snapshot);
/* Those that match the filter, in that order. The caller frees the result. */
uint32_t *threads_in_order(const struct analysis *analysis, size_t *count);

/* "sleeping in read for 12.5s" */
void thread_add_state(const struct analysis *analysis, const struct thread_summary *thread,
                      struct buffer *out);
