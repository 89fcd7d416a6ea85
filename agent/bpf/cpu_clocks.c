#include "agent/bpf/cpu_clocks.h"

#include "agent/host/explain_error.h"
#include "agent/os/perf_clock.h"
#include "agent/os/procfs.h"
#include "common/clock.h"
#include "common/minmax.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define BUFFER_SIZE (128 << 10)
#define TICKS_PER_SWING 64
#define SWING_MIN (250 * MILLISECOND)
/* Enough for the ticks to pass through every phase of a job several times in one swing. */
#define SKEW_MIN 0.04
#define SKEW_MAX 0.10

/* The kernel would throttle a higher rate, and the samples would stand for more than they say. */
static int check_rate(uint64_t period, struct error *error)
{
    struct setting_text setting = procfs_setting("/proc/sys/kernel/perf_event_max_sample_rate");
    double limit = setting.text[0] ? strtod(setting.text, NULL) : INFINITY;
    double most = floor(limit / (1 + 2 * SKEW_MAX));
    if ((double)SECOND / (double)period <= most + 0.5)
        return 0;
    return error_set(error,
                     "kernel.perf_event_max_sample_rate is %.0f; choose a --rate of at most %.0f",
                     limit, most);
}

static int open_event(int cpu, uint64_t period)
{
    struct perf_event_attr attributes = {
        .sample_type = PERF_SAMPLE_TIME,
        .disabled = 1,
        .exclude_idle = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        .sample_id_all = 1,
        .watermark = 1,
        .wakeup_watermark = (sysconf(_SC_PAGESIZE) + BUFFER_SIZE) / 4,
    };
    return perf_clock_open(attributes, period, -1, cpu);
}

static int add_clock(struct cpu_clocks *clocks, int cpu, int program_fd, struct error *error)
{
    int fd = open_event(cpu, clocks->period);
    if (fd < 0 && errno == ENODEV)
        return 0; /* offline */
    if (fd < 0)
        return explain_perf_error(errno, true, error);
    struct perf_event_mmap_page *buffer = perf_clock_map(fd, BUFFER_SIZE);
    if (!buffer) {
        explain_perf_buffer_error(errno, error);
        close(fd);
        return -1;
    }
    array_push(&clocks->each, (struct cpu_clock){fd, buffer});
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0)
        return error_set(error, "its clock takes no BPF program: %s", strerror(errno));
    return 0;
}

int cpu_clocks_init(struct cpu_clocks *clocks, uint64_t period, int program_fd, uint32_t *weight,
                    struct error *error)
{
    *clocks = (struct cpu_clocks){.period = period, .weight = weight};
    uint64_t seed = clock_now();
    memcpy(clocks->random, &seed, sizeof(clocks->random));
    if (check_rate(period, error) < 0)
        return -1;

    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
        if (add_clock(clocks, cpu, program_fd, error) < 0)
            return error_set(error, "cannot sample CPU %d: %s", cpu, error->text);
    return 0;
}

void cpu_clocks_deinit(struct cpu_clocks *clocks)
{
    array_each (clock, &clocks->each)
        perf_clock_close(clock->fd, clock->buffer, BUFFER_SIZE);
    array_deinit(&clocks->each);
}

static void tell_all(const struct cpu_clocks *clocks, unsigned long request, const void *argument)
{
    array_each (clock, &clocks->each)
        ioctl(clock->fd, request, argument);
}

static void swing(struct cpu_clocks *clocks)
{
    /* A faster swing is followed by one as much slower, so that the mean stays the nominal rate. */
    clocks->skew = clocks->skew > 0 ? -clocks->skew
                                    : SKEW_MIN + (SKEW_MAX - SKEW_MIN) * erand48(clocks->random);
    uint64_t length = max_u64(clocks->period * TICKS_PER_SWING, SWING_MIN);
    /* A new period restarts the timer, which loses half a tick on average. */
    double ticks = (double)length / (double)clocks->period * (1 + clocks->skew) + 0.5;
    uint64_t period = (uint64_t)((double)length / ticks);
    tell_all(clocks, PERF_EVENT_IOC_PERIOD, &period);
    *clocks->weight = (uint32_t)((double)clocks->period / (1 + clocks->skew));
    clocks->next_change = clock_now() + length;
}

void cpu_clocks_start(struct cpu_clocks *clocks)
{
    swing(clocks);
    tell_all(clocks, PERF_EVENT_IOC_ENABLE, NULL);
}

void cpu_clocks_set_period(struct cpu_clocks *clocks, uint64_t period)
{
    clocks->period = period;
    if (clocks->next_change)
        swing(clocks);
}

void cpu_clocks_stop(struct cpu_clocks *clocks)
{
    tell_all(clocks, PERF_EVENT_IOC_DISABLE, NULL);
    clocks->next_change = 0;
}

void cpu_clocks_vary(struct cpu_clocks *clocks)
{
    if (clocks->next_change && clock_now() >= clocks->next_change)
        swing(clocks);
}
