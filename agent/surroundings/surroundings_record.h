/* One reading of the job's surroundings: when it is made, and how its results are written. */
#pragma once

#include "agent/os/cpu_set.h"
#include "agent/process/process.h"
#include "agent/ring/encoder.h"

struct surroundings_reading {
    struct encoder *encoder;
    uint64_t time;
    uint64_t span; /* since the one before, or since sampling began */
};

/* These write a counter. It is of the thread's process, or of the whole job for NULL. */
void reading_write(const struct surroundings_reading *reading, enum ring_counter type,
                   struct stack_thread *thread, const char *label, uint64_t value);
void reading_write_cpus(const struct surroundings_reading *reading, enum ring_counter type,
                        struct stack_thread *thread, const struct cpu_set *cpus);

/* In millionths. */
static inline uint64_t reading_share(uint64_t part, uint64_t whole)
{
    double share = whole ? (double)part / (double)whole * RING_COUNTER_WHOLE + 0.5 : 0;
    return share < 0x1p63 ? (uint64_t)share : 0;
}

/* Reads the start of an open file of the kernel's anew, as a string. It is empty on failure. */
char *reading_text(int fd, char *text, size_t size);

/* The thread by which a record refers to a process; NULL if nothing has been written of it. */
struct stack_thread *reading_thread_of(struct process *process);
