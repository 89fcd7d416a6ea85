/* Opening a perf event on CPU time, and mapping its buffer. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <sys/types.h>

/* Of a thread on any CPU, or of all threads on a CPU: give -1 for the other. `attributes` says what
 * to record. Returns a descriptor, or -1 with errno set. */
int perf_clock_open(struct perf_event_attr attributes, uint64_t period, pid_t tid, int cpu);

/* `size` is a power of two, and whole pages of any size. NULL, with errno set, on failure. */
struct perf_event_mmap_page *perf_clock_map(int fd, size_t size);
void perf_clock_close(int fd, struct perf_event_mmap_page *buffer, size_t size);
