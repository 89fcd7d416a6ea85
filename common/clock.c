/* A time namespace adds an offset to the monotonic clock that its processes read, but not to the
 * times that BPF and perf give. So each program takes its own offset off again, and all of them
 * then agree, whichever namespaces they and the job are in. */
#include "common/clock.h"

#include "common/alloc.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t namespace_offset; /* wraps if it is negative */

/* The file tells of the namespace that the process's children are born into. Its first line reads
 * "monotonic SECONDS NANOSECONDS". A kernel without time namespaces has no such file. */
static uint64_t read_offset(const char *path)
{
    char text[128] = "";
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
        return 0;
    char *at = text + strcspn(text, " ");
    uint64_t seconds = strtoll(at, &at, 10);
    return seconds * SECOND + strtoull(at, NULL, 10);
}

static bool shares_namespace_with_children(void)
{
    struct stat ours, theirs;
    return stat("/proc/self/ns/time", &ours) < 0 ||
           stat("/proc/self/ns/time_for_children", &theirs) < 0 || ours.st_ino == theirs.st_ino;
}

static void read_own_offset(void)
{
    namespace_offset = read_offset("/proc/self/timens_offsets");
}

/* Before Linux 6.2 an exec does not enter the namespace that `unshare --time` has made. The program
 * is then still in the one that its parent gave it, and only what it forks is in the new one. */
__attribute__((constructor)) static void find_namespace_offset(void)
{
    if (shares_namespace_with_children()) {
        read_own_offset();
        return;
    }
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/timens_offsets", getppid());
    namespace_offset = read_offset(path);
    pthread_atfork(NULL, NULL, read_own_offset);
}

uint64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC) - namespace_offset;
}
