#include "agent/os/mounts.h"

#include "common/alloc.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The kernel writes a space in a path as \040. */
static const char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(is_escape ? (from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0')
                               : *from);
        from += is_escape ? 4 : 1;
    }
    *to = '\0';
    return path;
}

/* A line reads: ID PARENT MAJOR:MINOR ROOT POINT FLAGS [TAG...] - TYPE SOURCE OPTIONS */
static bool parse_mount(char *line, struct mount_line *mount)
{
    char *tail = strstr(line, " - "), *before[5], *after[3], *colon;
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    for (size_t i = 0; i < COUNT_OF(before); i++)
        if (!(before[i] = strsep(&line, " ")))
            return false;
    for (size_t i = 0; i < COUNT_OF(after); i++)
        if (!(after[i] = strsep(&tail, " ")))
            return false;
    unsigned major = strtoul(before[2], &colon, 10);
    *mount = (struct mount_line){strtoul(before[0], NULL, 10),
                                 makedev(major, *colon ? strtoul(colon + 1, NULL, 10) : 0),
                                 unescape(before[3]),
                                 unescape(before[4]),
                                 after[0],
                                 after[2]};
    return true;
}

bool mounts_next(struct line_reader *mountinfo, struct mount_line *mount)
{
    for (char *line; (line = line_reader_next(mountinfo));)
        if (parse_mount(line, mount))
            return true;
    return false;
}

int mounts_find(pid_t pid, const char *point, dev_t device)
{
    AUTO_CLOSE int root = procfs_open(pid, "root", O_PATH);
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_CACHED};
    int handle = (int)syscall(SYS_openat2, root, point + strspn(point, "/"), &how, sizeof(how));
    struct statx found;
    if (handle < 0 || (statx(handle, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &found) == 0 &&
                       makedev(found.stx_dev_major, found.stx_dev_minor) == device))
        return handle;
    close(handle);
    return -1;
}
