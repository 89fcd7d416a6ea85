#include "agent/surroundings/oom_kills.h"

#include "agent/surroundings/surroundings_record.h"
#include "common/clock.h"

#include <fcntl.h>

/* A victim may take a while to begin its exit, if it is waiting for a disk. */
#define HOST_INTERVAL (30 * SECOND)
#define SUSPICION_LASTS (2 * SECOND)

static uint64_t read_count(int fd)
{
    static const char key[] = "\noom_kill ";
    char text[PROCFS_TEXT_MAX];
    return strstr(reading_text(fd, text, sizeof(text)), key) ? procfs_number_after(text, key)
                                                             : OOM_KILLS_UNKNOWN;
}

/* The kernel gives this file a page at a time. */
static uint64_t read_host_count(void)
{
    return cgroup_number("/proc", "vmstat", "oom_kill ", OOM_KILLS_UNKNOWN);
}

void oom_kills_init(struct oom_kills *kills)
{
    uint64_t count = read_host_count();
    *kills = (struct oom_kills){.cgroup_file = -1,
                                .host = {count, count},
                                .host_read_at = clock_now(),
                                .cgroup = OOM_KILLS_UNKNOWN};
}

void oom_kills_deinit(struct oom_kills *kills)
{
    close_indirect(&kills->cgroup_file);
}

void oom_kills_follow(struct oom_kills *kills, const struct cgroup *cgroup)
{
    close_indirect(&kills->cgroup_file);
    kills->cgroup_file = -1;
    const char *name = cgroup->version == 2 ? "memory.events" : "memory.oom_control";
    array_each (level, &cgroup->levels)
        if (kills->cgroup_file < 0)
            kills->cgroup_file = cgroup_open(level->folder, name);
    kills->cgroup = read_count(kills->cgroup_file);
}

static void read_cgroup(struct oom_kills *kills, uint64_t now)
{
    uint64_t count = read_count(kills->cgroup_file);
    if (count != OOM_KILLS_UNKNOWN && count > kills->cgroup)
        kills->cgroup_rose_at = now;
    kills->cgroup = count;
}

void oom_kills_read(struct oom_kills *kills, uint64_t now)
{
    read_cgroup(kills, now);
    if (now < kills->host_read_at + HOST_INTERVAL)
        return;
    kills->host[0] = kills->host[1];
    kills->host[1] = read_host_count();
    kills->host_read_at = now;
}

enum ring_oom oom_kills_judge(struct oom_kills *kills, uint64_t now)
{
    read_cgroup(kills, now);
    if (kills->cgroup_rose_at && now < kills->cgroup_rose_at + SUSPICION_LASTS)
        return RING_OOM_SUSPECTED;
    return kills->host[0] != OOM_KILLS_UNKNOWN && read_host_count() == kills->host[0]
               ? RING_OOM_NO
               : RING_OOM_UNKNOWN;
}
