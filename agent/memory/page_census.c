#include "agent/memory/page_census.h"

#include "agent/os/procfs.h"
#include "common/clock.h"
#include "common/minmax.h"

#include <fcntl.h>

#define WALKED_BYTES_MAX ((uint64_t)2 << 30) /* some tens of milliseconds */

static uint64_t bytes_after(const char *text, const char *key)
{
    return 1024 * procfs_number_after(text, key);
}

bool page_count_parse(struct page_count *count, const char *rollup, const char *status)
{
    uint64_t resident = bytes_after(rollup, "\nAnonymous:") + bytes_after(status, "\nRssShmem:");
    uint64_t private = bytes_after(rollup, "\nPrivate_Dirty:");
    uint64_t swap_share = bytes_after(rollup, "\nSwapPss:");
    /* The pages of a file that has just been written are dirty too. */
    uint64_t of_files = sub_sat(private + bytes_after(rollup, "\nShared_Dirty:"), resident);
    count->mapped = resident + bytes_after(rollup, "\nSwap:");
    count->exclusive = sub_sat(private, of_files) + swap_share;
    count->proportional =
        bytes_after(rollup, "\nPss_Anon:") + bytes_after(rollup, "\nPss_Shmem:") + swap_share;
    return strstr(rollup, "\nPss_Anon:") && strstr(status, "\nRssShmem:");
}

bool page_census_may_walk(const char *status)
{
    return bytes_after(status, "\nVmRSS:") + bytes_after(status, "\nVmSwap:") <= WALKED_BYTES_MAX;
}

static bool read_file(pid_t tid, const char *name, char text[PROCFS_TEXT_MAX])
{
    AUTO_CLOSE int fd = procfs_open(tid, name, O_RDONLY);
    return procfs_read_status(fd, text);
}

static void *take(void *context)
{
    struct page_census *census = context;
    char rollup[PROCFS_TEXT_MAX], status[PROCFS_TEXT_MAX];
    array_each (count, &census->counts)
        if (read_file(count->tid, "status", status) && page_census_may_walk(status) &&
            read_file(count->tid, "smaps_rollup", rollup) &&
            read_file(count->tid, "status", status) && page_count_parse(count, rollup, status))
            count->time = clock_now();
    census->cost = clock_read(CLOCK_THREAD_CPUTIME_ID);
    return NULL;
}

bool page_census_start(struct page_census *census)
{
    return pthread_create(&census->thread, NULL, take, census) == 0;
}

bool page_census_is_done(struct page_census *census)
{
    return pthread_tryjoin_np(census->thread, NULL) == 0;
}
