#include "agent/os/perf_clock.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int perf_clock_open(struct perf_event_attr attributes, uint64_t period, pid_t tid, int cpu)
{
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.size = sizeof(attributes);
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.sample_period = period;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    return (int)syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_mmap_page *perf_clock_map(int fd, size_t size)
{
    void *buffer = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return buffer == MAP_FAILED ? NULL : buffer;
}

void perf_clock_close(int fd, struct perf_event_mmap_page *buffer, size_t size)
{
    munmap(buffer, getpagesize() + size);
    close(fd);
}
