/* Attaches the probes to functions of one file in one process, and takes them off again. Closing a
 * link waits for the kernel's grace periods, so threads do it. Zero-initialise a set to start. */
#pragma once

#include "agent/probe/programs.h"

#define LINKS_MULTI_TYPE 48 /* BPF_TRACE_UPROBE_MULTI, which older headers lack */

struct probe_site {
    uint64_t offset; /* in the file */
    union probe_cookie cookie;
};

struct link {
    int fd;
    uint16_t function; /* of one that is for a single function */
};

struct links {
    ARRAY(struct link) open;
};

/* Early kernels with such links probe only a process's first thread, and do not count. */
bool links_can_be_multi(void);

/* Adds to the set. Fails with errno set; what was attached by then is in the set. */
bool links_open(struct links *links, const struct probe_programs *programs, pid_t pid, int file,
                const struct probe_site *sites, size_t count);
void links_move(struct links *to, struct links *from);
/* Returns at once. */
void links_close(struct links *links, const struct probe_programs *programs);
bool links_are_closing(void);
/* For the end of the run: waits a moment, and leaves what is slow to close to a process of its own.
 */
void links_finish(struct links *links, const struct probe_programs *programs);
