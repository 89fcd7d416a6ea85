/* One perf CPU-clock event per CPU. Each drives the BPF program, and its buffer receives the
 * kernel's notes of new mappings, execs, forks and exits. */
#pragma once

#include "common/alloc.h"
#include "common/error.h"

#include <linux/perf_event.h>
#include <stdint.h>

struct cpu_clock {
    int fd;
    struct perf_event_mmap_page *buffer;
};

struct cpu_clocks {
    ARRAY(struct cpu_clock) each;
    uint64_t period;      /* the mean, which may be changed */
    uint32_t *weight;     /* kept at what a tick stands for now */
    uint64_t next_change; /* zero while stopped */
    double skew;          /* of the rate, for now */
    unsigned short random[3];
};

/* They start stopped. Deinit them after a failure too. */
int cpu_clocks_init(struct cpu_clocks *clocks, uint64_t period, int program_fd, uint32_t *weight,
                    struct error *error);
void cpu_clocks_deinit(struct cpu_clocks *clocks);

void cpu_clocks_start(struct cpu_clocks *clocks);
void cpu_clocks_set_period(struct cpu_clocks *clocks, uint64_t period);
void cpu_clocks_stop(struct cpu_clocks *clocks);

/* Call this often. A fixed period would see a job with the same period always at the same point,
 * so the rate swings a little around its mean. */
void cpu_clocks_vary(struct cpu_clocks *clocks);
