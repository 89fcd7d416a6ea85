/* The two sources that need no privilege. Both poll /proc and read the job's memory; `perf` adds a
 * clock to each thread that runs, for its native stack. */
#pragma once

#include "agent/source/sample_source.h"

extern const struct source_type perf_source, peek_source;
