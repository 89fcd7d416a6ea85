#include "common/destination.h"

#include "common/alloc.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LINKS_MAX 40

static bool is_trusted(uid_t owner)
{
    const char *invoker = geteuid() == 0 ? getenv("SUDO_UID") : NULL;
    return owner == 0 || owner == geteuid() || (invoker && owner == strtoul(invoker, NULL, 10));
}

/* Such as /dev/stdout leads to: a descriptor that whoever started us has chosen. */
static bool is_in_proc(int fd)
{
    struct statfs system;
    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* The caller frees it. */
static char *target_of(int link, const char *path)
{
    char target[PATH_MAX] = "";
    bool is_relative = readlinkat(link, "", target, sizeof(target) - 1) > 0 && target[0] != '/';
    return alloc_printf("%.*s%s", is_relative ? (int)(text_basename(path) - path) : 0, path,
                        target);
}

static int find(const char *path, bool replaces, int links, int *handle, struct error *error)
{
    AUTO_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 && errno == ENOENT)
        return 0;
    if (fd < 0 || fstat(fd, &status) < 0 || links > LINKS_MAX)
        return error_set(error, "cannot write %s: %s; choose another file for -o", path,
                         strerror(links > LINKS_MAX ? ELOOP : errno));
    bool is_link = S_ISLNK(status.st_mode);
    if (is_link && is_in_proc(fd)) {
        *handle = open(path, O_PATH | O_CLOEXEC);
        return 0;
    }
    bool owner_gains =
        is_link || S_ISFIFO(status.st_mode) || (S_ISREG(status.st_mode) && !replaces);
    if (owner_gains && !is_trusted(status.st_uid))
        return error_set(error, "%s %s user %u; remove it, or choose another file for -o", path,
                         is_link ? "is a symbolic link that belongs to" : "belongs to",
                         status.st_uid);
    if (!is_link) {
        *handle = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        return 0;
    }
    AUTO_FREE char *target = target_of(fd, path);
    return find(target, replaces, links + 1, handle, error);
}

int destination_find(const char *path, bool replaces, int *handle, struct error *error)
{
    *handle = -1;
    return find(path, replaces, 0, handle, error);
}
