/* The order in which threads are listed, and the words for what one is doing. */
#pragma once

#include "viewer/analysis/analysis.h"

/* Into the order in which people look for them: ranks before others, the running before the ended,
 * and in each process the main thread and then the busiest. */
void threads_sort(uint32_t *threads, size_t count, const struct profile *profile,
                  const struct snapshot *snapshot);
/* Those that match the filter, in that order. The caller frees the result. */
uint32_t *threads_in_order(const struct analysis *analysis, size_t *count);

/* "sleeping in read for 12.5s" */
void thread_add_state(const struct analysis *analysis, const struct thread_summary *thread,
                      struct buffer *out);
