#include "agent/host/memory_limit.h"

#include "agent/os/procfs.h"
#include "common/alloc.h"
#include "common/minmax.h"
#include "common/text.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>

#define OOM_SCORE_MAX "1000"
#define NO_LIMIT (1ull << 62) /* version 1 writes it as a number above this */

/* The names that one version of cgroups has. */
struct hierarchy {
    const char *mark; /* in /proc/PID/cgroup, before the path */
    const char *root, *limit, *usage;
    const char *cache[2]; /* in memory.stat */
};

static const struct hierarchy hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file ", "inactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file ", "total_inactive_file "}},
};

/* The number on the line that starts with `key`. */
static uint64_t read_number(const char *folder, const char *file, const char *key,
                            uint64_t otherwise)
{
    AUTO_FREE char *path = alloc_printf("%s/%s", folder, file);
    AUTO_LINES struct line_reader lines = line_reader_open(path, '\n');
    for (const char *line; (line = line_reader_next(&lines));)
        if (text_starts_with(line, key) && isdigit((unsigned char)line[strlen(key)]))
            return strtoull(line + strlen(key), NULL, 10);
    return otherwise;
}

static uint64_t room_in(const struct hierarchy *hierarchy, const char *folder)
{
    uint64_t limit = read_number(folder, hierarchy->limit, "", UINT64_MAX);
    if (limit >= NO_LIMIT)
        return UINT64_MAX;
    uint64_t used = read_number(folder, hierarchy->usage, "", 0);
    uint64_t cache = 0;
    for (size_t i = 0; i < COUNT_OF(hierarchy->cache); i++)
        cache += read_number(folder, "memory.stat", hierarchy->cache[i], 0);
    return sub_sat(limit, sub_sat(used, cache));
}

/* A container may see its own cgroup at the root, and nothing at the path that it is told. */
static void note_cgroup(uint64_t *least, const char *line)
{
    for (const struct hierarchy *each = hierarchies; each < hierarchies + COUNT_OF(hierarchies);
         each++) {
        const char *mark = strchr(line, ':');
        if (!mark || !text_starts_with(mark, each->mark))
            continue;
        AUTO_FREE char *folder = alloc_printf("%s%s", each->root, mark + strlen(each->mark));
        for (; strlen(folder) >= strlen(each->root); *strrchr(folder, '/') = '\0')
            *least = min_u64(*least, room_in(each, folder));
    }
}

uint64_t memory_limit_room(void)
{
    uint64_t least = UINT64_MAX;
    AUTO_LINES struct line_reader lines = line_reader_open("/proc/self/cgroup", '\n');
    for (const char *line; (line = line_reader_next(&lines));)
        note_cgroup(&least, line);
    return least;
}

void memory_limit_give_way(void)
{
    AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        dprintf(fd, OOM_SCORE_MAX);
}
