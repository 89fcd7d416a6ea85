#include "agent/process/mapped_file.h"

#include "common/alloc.h"
#include "common/file_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define DELETED " (deleted)"

static int open_if_mapped(const char *path, const struct code_mapping *mapping, struct stat *file)
{
    /* Only the inode: on overlayfs and btrfs a mapping's device is not the one that stat gives. */
    int fd = file_open_regular(AT_FDCWD, path, O_RDONLY);
    if (fd >= 0 && (fstat(fd, file) < 0 || file->st_ino != mapping->inode)) {
        close(fd);
        return -1;
    }
    return fd;
}

static int open_by_range(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    AUTO_FREE char *path =
        alloc_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start, mapping->end);
    return open_if_mapped(path, mapping, file);
}

static void adopt_current_range(void *context, const struct code_mapping *current)
{
    struct code_mapping *mapping = context;
    if (current->inode == mapping->inode) {
        mapping->start = current->start;
        mapping->end = current->end;
    }
}

int mapped_file_open(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    /* By range is surest, but needs a capability, and the process alive. */
    AUTO_FREE char *as_target_sees = alloc_printf("/proc/%d/root%s", pid, mapping->path);
    int fd = open_by_range(pid, mapping, file);
    if (fd < 0)
        fd = open_if_mapped(as_target_sees, mapping, file);
    if (fd < 0)
        fd = open_if_mapped(mapping->path, mapping, file);
    AUTO_FREE char *program = alloc_printf("/proc/%d/exe", pid); /* even if it is deleted */
    if (fd < 0)
        fd = open_if_mapped(program, mapping, file);
    /* The loader may have cut the mapping down since it was reported. */
    struct code_mapping current = *mapping;
    if (fd < 0 && procfs_each_mapping(pid, adopt_current_range, &current))
        fd = open_by_range(pid, &current, file);
    return fd;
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
