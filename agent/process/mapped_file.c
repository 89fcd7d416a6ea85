#include "agent/process/mapped_file.h"

#include "agent/process/allowance.h"
#include "agent/process/rights.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define DELETED " (deleted)"

/* Takes over the handle. */
static int keep_if_mapped(int handle, const struct code_mapping *mapping, struct stat *file)
{
    /* Only the inode: on overlayfs and btrfs a mapping's device is not the one that stat gives. */
    if (handle >= 0 &&
        (fstat(handle, file) < 0 || !S_ISREG(file->st_mode) || file->st_ino != mapping->inode)) {
        close(handle);
        errno = ENOENT;
        return -1;
    }
    return handle;
}

static int find_by_range(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    AUTO_FREE char *path =
        alloc_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end);
    return keep_if_mapped(open(path, O_PATH | O_CLOEXEC), mapping, file);
}

/* Even if it is deleted. */
static int find_as_program(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    AUTO_FREE char *path = alloc_printf("/proc/%d/exe", pid);
    return keep_if_mapped(open(path, O_PATH | O_CLOEXEC), mapping, file);
}

static int find_by_path(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    AUTO_FREE char *link = alloc_printf("/proc/%d/root", pid);
    AUTO_CLOSE int root = open(link, O_PATH | O_CLOEXEC);
    if (root < 0 && errno == EACCES) /* we may not look into it; most have the root that we have */
        root = open("/", O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    AUTO_RIGHTS struct rights rights = rights_of_thread(pid);
    int handle = keep_if_mapped(rights_find(&rights, root, mapping->path), mapping, file);
    /* After a chroot, /proc still gives paths from our root. */
    char above[PATH_MAX] = "";
    ssize_t length = handle < 0 ? readlink(link, above, sizeof(above) - 1) : 0;
    return length > 1 && text_starts_with(mapping->path, above)
               ? keep_if_mapped(rights_find(&rights, root, mapping->path + length), mapping, file)
               : handle;
}

static void adopt_current_range(void *context, const struct code_mapping *current)
{
    struct code_mapping *mapping = context;
    if (current->inode == mapping->inode) {
        mapping->start = current->start;
        mapping->end = current->end;
    }
}

/* The loader may have cut the mapping down since it was reported. */
static int find_by_current_range(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    static struct allowance allowance; /* all mappings are read for the sake of one */
    struct code_mapping current = *mapping;
    if (!allowance_begin(&allowance))
        return -1;
    procfs_each_mapping(pid, adopt_current_range, &current);
    allowance_end(&allowance);
    return find_by_range(pid, &current, file);
}

int mapped_file_find(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    /* By range is surest, but needs a capability. */
    int handle = find_by_range(pid, mapping, file);
    bool may_have_moved = handle < 0 && errno == ENOENT;
    if (handle < 0)
        handle = find_by_path(pid, mapping, file);
    if (handle < 0)
        handle = find_as_program(pid, mapping, file);
    return handle < 0 && may_have_moved ? find_by_current_range(pid, mapping, file) : handle;
}

int mapped_file_open(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    AUTO_CLOSE int handle = mapped_file_find(pid, mapping, file);
    return handle < 0 ? -1 : rights_open_as(pid, handle);
}

char *mapped_file_name(const struct code_mapping *mapping)
{
    if (!mapping->inode && mapping->path[0] != '[')
        return alloc_string("[jit]");
    size_t length = strlen(mapping->path), mark = strlen(DELETED);
    if (length > mark && strcmp(mapping->path + length - mark, DELETED) == 0)
        length -= mark;
    return alloc_copy(mapping->path, length);
}
