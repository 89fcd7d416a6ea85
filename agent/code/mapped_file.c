#include "agent/code/mapped_file.h"

#include "agent/os/cpu_budget.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#define DELETED " (deleted)"

void mapper_deinit(struct mapper *mapper)
{
    credentials_deinit(&mapper->credentials);
}

static const struct credentials *credentials_of(struct mapper *mapper)
{
    if (!mapper->has_credentials)
        mapper->credentials = credentials_of_thread(mapper->tid);
    mapper->has_credentials = true;
    return &mapper->credentials;
}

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

static int find_by_path(struct mapper *mapper, const struct code_mapping *mapping,
                        struct stat *file)
{
    AUTO_FREE char *link = alloc_printf("/proc/%d/root", mapper->tid);
    AUTO_CLOSE int root = open(link, O_PATH | O_CLOEXEC);
    if (root < 0 && errno == EACCES) /* we may not look into it; most have the root that we have */
        root = open("/", O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    const struct credentials *credentials = credentials_of(mapper);
    int handle = keep_if_mapped(credentials_find(credentials, root, mapping->path), mapping, file);
    if (handle >= 0)
        return handle;
    /* After a chroot, /proc still gives paths from our root. */
    int cause = errno;
    char above[PATH_MAX] = "";
    ssize_t length = readlink(link, above, sizeof(above) - 1);
    errno = cause;
    return length > 1 && text_starts_with(mapping->path, above)
               ? keep_if_mapped(credentials_find(credentials, root, mapping->path + length),
                                mapping, file)
               : -1;
}

/* The loader may have cut the mapping down since it was reported. */
static int find_by_current_range(pid_t pid, const struct code_mapping *mapping, struct stat *file)
{
    static struct cpu_budget budget; /* all mappings are read for the sake of one */
    struct code_mapping current = *mapping;
    if (!cpu_budget_begin(&budget))
        return -1;
    AUTO_LINES struct line_reader maps = procfs_lines(pid, "maps");
    for (struct code_mapping each; procfs_next_mapping(&maps, &each);)
        if (each.inode == mapping->inode) {
            current.start = each.start;
            current.end = each.end;
        }
    cpu_budget_end(&budget);
    return find_by_range(pid, &current, file);
}

int mapped_file_find(struct mapper *mapper, const struct code_mapping *mapping, struct stat *file)
{
    /* By range is surest, but needs a capability. */
    int handle = find_by_range(mapper->tid, mapping, file);
    bool may_have_moved = handle < 0 && errno == ENOENT;
    if (handle < 0)
        handle = find_by_path(mapper, mapping, file);
    bool was_refused = handle < 0 && errno == EACCES;
    if (handle < 0) /* the program itself is found even if it is deleted */
        handle = keep_if_mapped(procfs_open(mapper->tid, "exe", O_PATH), mapping, file);
    if (handle < 0 && may_have_moved)
        handle = find_by_current_range(mapper->tid, mapping, file);
    errno = was_refused ? EACCES : ENOENT;
    return handle;
}

int mapped_file_open(struct mapper *mapper, int handle)
{
    return handle < 0 ? -1 : credentials_open(credentials_of(mapper), handle);
}

const char *mapped_file_explain_refusal(struct mapper *mapper)
{
    const struct credentials *credentials = credentials_of(mapper);
    if (credentials->user == CREDENTIALS_NO_ID)
        return NULL;
    return credentials_can_be_taken(credentials)
               ? "the process itself may not read that file"
               : "by the modes on its path, the process or the agent may not read that file; "
                 "if the process can, as by an ACL, run the agent as root";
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
