/* What profagent tells its user while it runs, all on stderr. Zero-initialise one to start. */
#pragma once

#include "agent/pipeline.h"
#include "agent/ring/ring_file.h"

struct console {
    bool status_is_shown;
    uint64_t status_due;
    uint64_t slowing_quiet_until;
    bool has_told_of_nvml;
    unsigned problems_told;
};

void console_say(struct console *console, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `named` of the job's first processes get a line each, and the rest are counted. */
void console_attached(struct console *console, const struct job *job, size_t named, uint64_t rate);
/* If it is not the best one: what is missing, why, and how to get it. */
void console_source(struct console *console, const struct source *source);
/* Tells, once each, of processes that cannot be read in full and of no NVML; and of a lowered rate,
 * at most once an hour. */
void console_news(struct console *console, const struct job *job,
                  const struct pipeline_totals *totals);
void console_how_to_view(struct console *console, const struct ring_file *ring, const char *name);

/* One line that rewrites itself, on a terminal only. */
void console_status(struct console *console, const struct pipeline_totals *totals,
                    uint64_t elapsed);
void console_summary(struct console *console, const struct pipeline_totals *totals,
                     uint64_t elapsed, const char *why);
