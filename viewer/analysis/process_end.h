/* How processes have ended, as of the end of an analysis's window. */
#pragma once

#include "viewer/analysis/analysis.h"

/* NULL if it had not ended by then, or if the source does not tell of ends. */
const struct process_end *process_end_of(const struct analysis *analysis, uint32_t process);

/* What follows the word "ended": " with status 1", " by SIGKILL: out of memory". */
void process_end_add_text(const struct process_end *end, struct buffer *out);
/* The same for a thread that is gone, if it is the main one of a process that has ended. */
void process_end_add_for_thread(const struct analysis *analysis, uint32_t thread,
                                struct buffer *out);

/* "SIGKILL", or "signal 40" */
struct short_text process_end_signal(const struct process_end *end);
