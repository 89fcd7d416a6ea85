#include "agent/surroundings/cpu_limits.h"

#include "common/clock.h"
#include "common/minmax.h"

#define MICROSECOND 1000

struct throttling {
    uint64_t periods, time; /* in which the quota ran out; how long CPUs were then withheld */
    uint64_t read_at;       /* zero if it was not read the last time */
};

struct quota_level {
    char path[256];
    int quota, period, stat; /* version 2 has the period in the quota's file */
    struct throttling throttling;
};

struct cpu_limits {
    ARRAY(struct quota_level) levels;
    bool is_unified, is_found;
    int cpuset;
};

struct quota {
    uint64_t time, period; /* no time: there is no quota */
};

/* It reads "max 100000" or "50000 100000" in version 2, and "-1" or "50000" in version 1. */
static struct quota read_quota(const struct cpu_limits *limits, const struct quota_level *level)
{
    char text[64], *rest;
    long long time = strtoll(reading_text(level->quota, text, sizeof(text)), &rest, 10);
    if (time <= 0)
        return (struct quota){0};
    const char *period =
        limits->is_unified ? rest : reading_text(level->period, text, sizeof(text));
    return (struct quota){(uint64_t)time * MICROSECOND, strtoull(period, NULL, 10) * MICROSECOND};
}

static struct throttling read_throttling(const struct cpu_limits *limits,
                                         const struct quota_level *level, uint64_t now)
{
    char text[1024];
    if (!strstr(reading_text(level->stat, text, sizeof(text)), "nr_throttled "))
        return (struct throttling){0};
    return (struct throttling){procfs_number_after(text, "nr_throttled "),
                               limits->is_unified
                                   ? procfs_number_after(text, "throttled_usec ") * MICROSECOND
                                   : procfs_number_after(text, "throttled_time "),
                               now};
}

/* In version 2, a cgroup whose parent does not pass a controller on has none of its files. */
struct cpu_limits *cpu_limits_create(const struct cgroup *cpu, const struct cgroup *cpuset)
{
    struct cpu_limits *limits = alloc_zeroed(sizeof(*limits));
    *limits = (struct cpu_limits){
        .is_unified = cpu->version == 2, .is_found = cpu->levels.count, .cpuset = -1};
    array_each (each, &cpu->levels) {
        struct quota_level level = {
            .quota =
                cgroup_open(each->folder, limits->is_unified ? "cpu.max" : "cpu.cfs_quota_us")};
        if (level.quota < 0)
            continue;
        level.period = limits->is_unified ? -1 : cgroup_open(each->folder, "cpu.cfs_period_us");
        level.stat = cgroup_open(each->folder, "cpu.stat");
        snprintf(level.path, sizeof(level.path), "%s", each->path);
        level.throttling = read_throttling(limits, &level, clock_now());
        array_push(&limits->levels, level);
    }
    const char *name = cpuset->version == 2 ? "cpuset.cpus.effective" : "cpuset.effective_cpus";
    array_each (each, &cpuset->levels)
        limits->cpuset = limits->cpuset < 0 ? cgroup_open(each->folder, name) : limits->cpuset;
    return limits;
}

void cpu_limits_destroy(struct cpu_limits *limits)
{
    if (!limits)
        return;
    array_each (level, &limits->levels) {
        close_indirect(&level->quota);
        close_indirect(&level->period);
        close_indirect(&level->stat);
    }
    array_deinit(&limits->levels);
    close_indirect(&limits->cpuset);
    free(limits);
}

/* A looser quota higher up may be the one that runs out, since other jobs share it. */
static void write_quota(struct cpu_limits *limits, const struct surroundings_reading *reading)
{
    const char *path = NULL;
    uint64_t cpus = 0, periods = 0, withheld = 0;
    struct surroundings_reading throttled = {reading->encoder, reading->time, 0};
    array_each (level, &limits->levels) {
        struct quota quota = read_quota(limits, level);
        struct throttling before = level->throttling;
        struct throttling now = level->throttling =
            quota.period ? read_throttling(limits, level, reading->time) : (struct throttling){0};
        uint64_t allowed = reading_share(quota.time, quota.period);
        if (allowed && (!cpus || allowed < cpus)) {
            cpus = allowed;
            path = level->path;
        }
        if (!before.read_at || now.read_at <= before.read_at)
            continue;
        uint64_t span = throttled.span = now.read_at - before.read_at;
        periods = max_u64(periods,
                          reading_share(sub_sat(now.periods, before.periods) * quota.period, span));
        withheld = max_u64(withheld, reading_share(sub_sat(now.time, before.time), span));
    }
    reading_write(reading, RING_COUNTER_CPU_QUOTA, NULL, path, cpus);
    if (throttled.span) {
        reading_write(&throttled, RING_COUNTER_THROTTLED, NULL, NULL, periods);
        reading_write(&throttled, RING_COUNTER_THROTTLED_CPUS, NULL, NULL, withheld);
    }
}

void cpu_limits_write(struct cpu_limits *limits, const struct surroundings_reading *reading)
{
    char list[CPU_SET_CPUS / 2 * sizeof("8190")];
    struct cpu_set cpus = {0};
    cpu_set_add_list(&cpus, reading_text(limits->cpuset, list, sizeof(list)));
    reading_write_cpus(reading, RING_COUNTER_CPUSET, NULL, &cpus);
    if (limits->is_found)
        write_quota(limits, reading);
}
