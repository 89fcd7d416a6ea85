/* What /proc says of one of a process's file descriptors. The file itself is never opened, read or
 * given to stat, so nothing here can block on a mount that hangs. */
#pragma once

#include "agent/os/procfs.h"
#include "ring_waits.h"

#define DESCRIPTOR_INFO_MAX 2048

/* Longer than the ring keeps, so that the ring marks the cut. */
struct link_text {
    char text[RING_WAIT_PATH_MAX + 8];
};

/* Of /proc/PID/NAME, and of a descriptor: "/data/a.tar", "pipe:[812]". Empty on failure. */
struct link_text procfs_link(pid_t pid, const char *name);
struct link_text descriptor_link(pid_t pid, int fd);

/* The start of its `fdinfo`. Empty on failure. */
void descriptor_info(pid_t pid, int fd, char text[DESCRIPTOR_INFO_MAX]);
/* The same in two steps, for one that is read often. The caller closes it. */
int descriptor_open_info(pid_t pid, int fd);
void descriptor_read_info(int file, char text[DESCRIPTOR_INFO_MAX]);

/* S_IRUSR, S_IWUSR or both, as it was opened. */
unsigned descriptor_access(pid_t pid, int fd);

/* The number in "pipe:[812]" or "socket:[812]"; zero for any other link. */
uint64_t link_inode(const char *link);

/* Turns a path that /proc gave into the one that a process sees whose root is `root`. */
void link_strip_root(struct link_text *link, const char *root);
