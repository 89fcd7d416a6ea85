#include "agent/memory/memory_pools.h"

#include "agent/host/memory_limit.h"
#include "agent/os/mounts.h"
#include "common/minmax.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define CGROUP_POOLS_MAX 4
#define SHM "/dev/shm"
#define KIB 1024

/* The lines of memory.stat in each version. Version 1 has none for the kernel's own memory. */
static const struct {
    const char *anonymous, *shmem, *kernel[4];
} lines[] = {
    [1] = {.anonymous = "\ntotal_rss ", .shmem = "\ntotal_shmem "},
    [2] = {"\nanon ",
           "\nshmem ",
           {"\nkernel_stack ", "\npagetables ", "\nslab_unreclaimable ", "\nsock "}},
};

static void forget_cgroups(struct memory_pools *pools)
{
    array_each (pool, &pools->cgroups) {
        free(pool->folder);
        free(pool->path);
        close_indirect(&pool->stat);
    }
    array_deinit(&pools->cgroups);
}

void memory_pools_deinit(struct memory_pools *pools)
{
    forget_cgroups(pools);
    if (pools->meminfo > 0)
        close(pools->meminfo);
}

static uint64_t swap_limit_of(const struct cgroup *cgroup, const char *folder, uint64_t limit)
{
    return cgroup->version == 2
               ? cgroup_number(folder, "memory.swap.max", "", UINT64_MAX)
               : sub_sat(cgroup_number(folder, "memory.memsw.limit_in_bytes", "", UINT64_MAX),
                         limit);
}

/* A limit counts if it is below the host's memory. Those that we have no room for are as if hidden.
 */
static void find_cgroups(struct memory_pools *pools)
{
    AUTO_CGROUP struct cgroup cgroup = cgroup_of(pools->tid, "memory");
    struct sysinfo host = {0};
    sysinfo(&host);
    pools->version = cgroup.version;
    pools->is_cgroup_hidden = cgroup.version && !cgroup.levels.count;
    uint64_t least = UINT64_MAX;
    array_each (level, &cgroup.levels) {
        uint64_t limit = memory_limit_of(&cgroup, level->folder);
        least = min_u64(least, limit);
        /* Version 1 also tells the limit of the ancestors that a container hides. */
        if (cgroup.version == 1 && level == &cgroup.levels.items[cgroup.levels.count - 1]) {
            uint64_t inherited = cgroup_number(cgroup.levels.items->folder, "memory.stat",
                                               "hierarchical_memory_limit ", UINT64_MAX);
            limit = inherited < least ? inherited : limit;
        }
        if (limit >= (uint64_t)host.totalram * host.mem_unit)
            continue;
        if (pools->cgroups.count == CGROUP_POOLS_MAX)
            pools->is_cgroup_hidden = true;
        else
            array_push(&pools->cgroups,
                       (struct cgroup_pool){alloc_string(level->folder), alloc_string(level->path),
                                            cgroup_open(level->folder, "memory.stat"), limit,
                                            swap_limit_of(&cgroup, level->folder, limit)});
    }
}

static void find_shm(struct memory_pools *pools)
{
    pools->shm_device = 0;
    AUTO_LINES struct line_reader mountinfo = procfs_lines(pools->tid, "mountinfo");
    for (struct mount_line mount; mounts_next(&mountinfo, &mount);)
        if (strcmp(mount.point, SHM) == 0)
            pools->shm_device = strcmp(mount.type, "tmpfs") == 0 ? mount.device : 0;
    struct stat ours;
    pools->shm_is_ours =
        pools->shm_device && stat(SHM, &ours) == 0 && ours.st_dev == pools->shm_device;
    pools->host_shmem = UINT64_MAX;
}

void memory_pools_find(struct memory_pools *pools, pid_t tid)
{
    pools->tid = tid;
    if (pools->meminfo <= 0)
        pools->meminfo = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
    forget_cgroups(pools);
    find_cgroups(pools);
    find_shm(pools);
}

/* Each line of the text then follows a newline. */
static bool read_lines(int fd, char text[PROCFS_TEXT_MAX])
{
    ssize_t size = pread(fd, text + 1, PROCFS_TEXT_MAX - 2, 0);
    text[0] = '\n';
    text[size > 0 ? size + 1 : 1] = '\0';
    return size > 0;
}

struct survey {
    struct encoder *encoder;
    uint64_t time, swap_free;
};

static void add(const struct survey *survey, enum ring_counter type, const char *label,
                uint64_t value)
{
    encoder_write_counter(
        survey->encoder,
        &(struct stack_counter){type, label, .device = -1, .value = value, .time = survey->time});
}

static void write_cgroup(struct memory_pools *pools, const struct cgroup_pool *pool,
                         const struct survey *survey)
{
    char text[PROCFS_TEXT_MAX];
    if (!read_lines(pool->stat, text) || !strstr(text, lines[pools->version].anonymous))
        return;
    uint64_t used = procfs_number_after(text, lines[pools->version].anonymous) +
                    procfs_number_after(text, lines[pools->version].shmem);
    if (pool == pools->cgroups.items)
        pools->held = used;
    for (size_t i = 0; i < COUNT_OF(lines->kernel) && lines[pools->version].kernel[i]; i++)
        used += procfs_number_after(text, lines[pools->version].kernel[i]);
    add(survey, RING_COUNTER_POOL_USED, pool->path, used);
    add(survey, RING_COUNTER_POOL_LIMIT, pool->path, pool->limit);
    if (!survey->swap_free || !pool->swap_limit)
        return;
    uint64_t swapped = pools->version == 2
                           ? cgroup_number(pool->folder, "memory.swap.current", "", 0)
                           : procfs_number_after(text, "\ntotal_swap ");
    add(survey, RING_COUNTER_SWAP_FREE, pool->path,
        min_u64(survey->swap_free, sub_sat(pool->swap_limit, swapped)));
}

static void read_shm(struct memory_pools *pools)
{
    AUTO_CLOSE int handle = pools->shm_device && !pools->shm_is_ours
                                ? mounts_find(pools->tid, SHM, pools->shm_device)
                                : -1;
    struct statfs shm = {0};
    if (pools->shm_is_ours)
        statfs(SHM, &shm);
    else if (handle >= 0)
        fstatfs(handle, &shm);
    pools->shm_size = (uint64_t)shm.f_blocks * shm.f_bsize;
    pools->shm_used = sub_sat(shm.f_blocks, shm.f_bfree) * shm.f_bsize;
}

void memory_pools_write(struct memory_pools *pools, struct encoder *encoder, uint64_t now)
{
    char text[PROCFS_TEXT_MAX];
    read_lines(pools->meminfo, text);
    struct survey survey = {encoder, now, KIB * procfs_number_after(text, "\nSwapFree:")};
    uint64_t total = KIB * procfs_number_after(text, "\nMemTotal:");
    uint64_t shmem = KIB * procfs_number_after(text, "\nShmem:");
    pools->held = KIB * procfs_number_after(text, "\nAnonPages:") + shmem;
    if (strstr(text, "\nMemAvailable:")) {
        add(&survey, RING_COUNTER_POOL_USED, NULL,
            sub_sat(total, KIB * procfs_number_after(text, "\nMemAvailable:")));
        add(&survey, RING_COUNTER_POOL_LIMIT, NULL, total);
    }
    if (procfs_number_after(text, "\nSwapTotal:"))
        add(&survey, RING_COUNTER_SWAP_FREE, NULL, survey.swap_free);
    array_each (pool, &pools->cgroups)
        write_cgroup(pools, pool, &survey);
    if (pools->is_cgroup_hidden)
        add(&survey, RING_COUNTER_CGROUP_HIDDEN, NULL, 1);

    if (shmem != pools->host_shmem || !pools->shm_size)
        read_shm(pools);
    pools->host_shmem = shmem;
    if (pools->shm_size) {
        add(&survey, RING_COUNTER_SHM_USED, NULL, pools->shm_used);
        add(&survey, RING_COUNTER_SHM_SIZE, NULL, pools->shm_size);
    }
}
