/* Asks the kernel for one link that runs a program at places in a file, in one process. */
#pragma once

#include "capture_calls.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define UPROBE_LINK_MULTI_TYPE 48 /* BPF_TRACE_UPROBE_MULTI, which older headers lack */

struct probe_site {
    __u64 offset; /* in the file */
    union probe_cookie cookie;
};

/* Early kernels with such links probe only a process's first thread, and do not count. */
bool uprobe_link_can_be_multi(void);

/* Each returns the link's descriptor, or -1 with errno set. */
int uprobe_link_open_multi(int program, pid_t pid, int file, const struct probe_site *sites,
                           size_t count);
int uprobe_link_open_single(int program, pid_t pid, int file, const struct probe_site *site);
