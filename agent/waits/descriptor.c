#include "agent/waits/descriptor.h"

#include "common/alloc.h"
#include "common/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct link_text procfs_link(pid_t pid, const char *name)
{
    char path[64];
    struct link_text link;
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    ssize_t size = readlink(path, link.text, sizeof(link.text) - 1);
    link.text[size > 0 ? size : 0] = '\0';
    return link;
}

struct link_text descriptor_link(pid_t pid, int fd)
{
    char name[32];
    snprintf(name, sizeof(name), "fd/%d", fd);
    return procfs_link(pid, name);
}

int descriptor_open_info(pid_t pid, int fd)
{
    char name[32];
    snprintf(name, sizeof(name), "fdinfo/%d", fd);
    return procfs_open(pid, name, O_RDONLY);
}

void descriptor_read_info(int file, char text[DESCRIPTOR_INFO_MAX])
{
    ssize_t size = file < 0 ? 0 : pread(file, text, DESCRIPTOR_INFO_MAX - 1, 0);
    text[size > 0 ? size : 0] = '\0';
}

void descriptor_info(pid_t pid, int fd, char text[DESCRIPTOR_INFO_MAX])
{
    AUTO_CLOSE int file = descriptor_open_info(pid, fd);
    descriptor_read_info(file, text);
}

unsigned descriptor_access(pid_t pid, int fd)
{
    char path[64];
    struct stat link;
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
    return lstat(path, &link) == 0 ? link.st_mode & (S_IRUSR | S_IWUSR) : 0;
}

uint64_t link_inode(const char *link)
{
    bool has_one = text_starts_with(link, "pipe:[") || text_starts_with(link, "socket:[");
    return has_one ? strtoull(strchr(link, '[') + 1, NULL, 10) : 0;
}

void link_strip_root(struct link_text *link, const char *root)
{
    size_t length = strlen(root);
    if (length <= 1 || !text_starts_with(link->text, root))
        return;
    const char *rest = link->text + length;
    if (*rest == '/')
        memmove(link->text, rest, strlen(rest) + 1);
    else if (!*rest)
        link->text[1] = '\0';
}
