/* A census finds out how the pages of some processes are shared, from their `smaps_rollup`.
 *
 * For that file the kernel walks all of a process's page tables, and holds its mmap lock for
 * reading meanwhile. That takes milliseconds for each gigabyte, and may have to wait for the job.
 * So a census runs in a thread of its own, and tells what it has cost. The job's own calls of mmap
 * wait for the walk, so a large process is never read. */
#pragma once

#include "common/alloc.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* All in bytes, without the pages of files and with those in swap. */
struct page_count {
    pid_t tid; /* of the process; the caller sets these two */
    uint32_t serial;
    uint64_t time;         /* zero if it could not be read */
    uint64_t mapped;       /* shared or not */
    uint64_t exclusive;    /* that no other process maps */
    uint64_t proportional; /* each page divided by the number of processes that map it */
};

struct page_census {
    ARRAY(struct page_count) counts;
    uint64_t cost; /* nanoseconds on a CPU */
    pthread_t thread;
};

/* Starts one whose counts have been listed. False if there is no thread to be had. */
bool page_census_start(struct page_census *census);
/* Nothing in it may be touched until this has returned true, which it does only once. */
bool page_census_is_done(struct page_census *census);

/* Whether a process with that `status` is small enough. */
bool page_census_may_walk(const char *status);
/* From the text of a process's `smaps_rollup` and `status`. False if the kernel tells too little.
 */
bool page_count_parse(struct page_count *count, const char *rollup, const char *status);
