#include "agent/memory/resident.h"

#include "agent/os/procfs.h"
#include "common/alloc.h"
#include "common/clock.h"
#include "common/minmax.h"

#include <fcntl.h>
#include <unistd.h>

#define STATUS_INTERVAL (10 * SECOND)
#define KIB 1024

void resident_init(struct resident *resident, pid_t pid, bool keeps_file)
{
    *resident = (struct resident){.pid = pid,
                                  .tid = pid,
                                  .statm = keeps_file ? procfs_open(pid, "statm", O_RDONLY) : -1,
                                  .is_forked = true};
}

void resident_deinit(struct resident *resident)
{
    close_indirect(&resident->statm);
    resident->statm = -1;
}

/* It reads SIZE RESIDENT OTHER, in pages. The others are those of files and of shared memory. */
static bool read_statm(const struct resident *resident, uint64_t *pages, uint64_t *others)
{
    AUTO_CLOSE int opened =
        resident->statm < 0 ? procfs_open(resident->tid, "statm", O_RDONLY) : -1;
    char text[128] = "", *at = text;
    if (pread(opened < 0 ? resident->statm : opened, text, sizeof(text) - 1, 0) <= 0 ||
        !strtoull(at, &at, 10))
        return false;
    *pages = strtoull(at, &at, 10);
    *others = strtoull(at, &at, 10);
    return true;
}

static bool read_status(struct resident *resident)
{
    char text[PROCFS_TEXT_MAX];
    AUTO_CLOSE int fd = procfs_open(resident->tid, "status", O_RDONLY);
    if (!procfs_read_status(fd, text) || !strstr(text, "\nRssAnon:"))
        return false;
    resident->shmem = KIB * procfs_number_after(text, "\nRssShmem:");
    resident->swapped = KIB * procfs_number_after(text, "\nVmSwap:");
    struct task_stat stat;
    if (resident->is_forked && procfs_stat(resident->pid, &stat))
        resident->is_forked = stat.is_forked;
    return true;
}

bool resident_read(struct resident *resident, uint64_t now)
{
    uint64_t pages, others;
    if (!read_statm(resident, &pages, &others)) {
        resident_deinit(resident);
        resident->tid = procfs_live_thread(resident->pid);
        if (!read_statm(resident, &pages, &others))
            return false;
    }
    if (others != resident->other_pages || resident->swapped || now >= resident->status_due) {
        if (!read_status(resident))
            return false;
        resident->other_pages = others;
        resident->status_due = now + STATUS_INTERVAL;
    }
    resident->anonymous = sub_sat(pages, others) * (uint64_t)getpagesize();
    return true;
}
