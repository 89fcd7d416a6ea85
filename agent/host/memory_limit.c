#include "agent/host/memory_limit.h"

#include "common/minmax.h"

#include <fcntl.h>
#include <stdio.h>

#define OOM_SCORE_MAX "1000"
#define NO_LIMIT (1ull << 62) /* version 1 writes it as a number above this */

/* The names that each version of cgroups has. */
static const struct {
    const char *limit, *usage;
    const char *cache[2]; /* in memory.stat */
} names[] = {
    [1] = {"memory.limit_in_bytes",
           "memory.usage_in_bytes",
           {"total_active_file ", "total_inactive_file "}},
    [2] = {"memory.max", "memory.current", {"active_file ", "inactive_file "}},
};

uint64_t memory_limit_of(const struct cgroup *cgroup, const char *folder)
{
    uint64_t limit = cgroup_number(folder, names[cgroup->version].limit, "", UINT64_MAX);
    return limit < NO_LIMIT ? limit : UINT64_MAX;
}

static uint64_t room_in(const struct cgroup *cgroup, const char *folder)
{
    uint64_t limit = memory_limit_of(cgroup, folder);
    if (limit == UINT64_MAX)
        return limit;
    uint64_t used = cgroup_number(folder, names[cgroup->version].usage, "", 0);
    uint64_t cache = 0;
    for (size_t i = 0; i < COUNT_OF(names->cache); i++)
        cache += cgroup_number(folder, "memory.stat", names[cgroup->version].cache[i], 0);
    return sub_sat(limit, sub_sat(used, cache));
}

uint64_t memory_limit_room(void)
{
    uint64_t least = UINT64_MAX;
    AUTO_CGROUP struct cgroup cgroup = cgroup_of(0, "memory");
    array_each (level, &cgroup.levels)
        least = min_u64(least, room_in(&cgroup, level->folder));
    return least;
}

void memory_limit_give_way(void)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        dprintf(fd, OOM_SCORE_MAX);
}
