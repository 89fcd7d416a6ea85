/* The user's lines that allocated the memory by which a process grows, or why none can be named.
 *
 * The agent reports what has stayed of the pages that a process touched, and gives stacks only for
 * those that cannot have passed from one line to another (see agent/pages/page_watch.h). But memory
 * that stays for some seconds need not be growth: a queue may free as much that is older. So all
 * that has stayed must agree with the growth, and a line must explain a good part of that even
 * after the whole disagreement and the sampling error are taken off it. */
#pragma once

#include "viewer/analysis/analysis.h"

enum kept_lines_status {
    KEPT_LINES_NAMED,
    KEPT_LINES_NO_GROWTH,
    KEPT_LINES_NEED_BPF,
    KEPT_LINES_NOT_WATCHED,
    KEPT_LINES_REFUSED,
    KEPT_LINES_TOO_MANY_FAULTS,
    KEPT_LINES_MISMATCH,  /* what has stayed is not the growth */
    KEPT_LINES_IN_HEAP,   /* it is, but nothing tells whose it is */
    KEPT_LINES_SCATTERED, /* over many lines, or in none of the user's */
    KEPT_LINES_STATUSES
};

struct kept_line {
    uint32_t frame;        /* the innermost in the user's own code */
    uint32_t thread, node; /* the process's main thread, and the stack that kept most */
    bool copies;           /* it writes to inherited pages; else it allocates */
    uint64_t bytes;        /* that were seen to stay, of those touched while `watched` */
    double rate;           /* bytes a second */
    double share;          /* of all that has stayed */
};

#define KEPT_LINES_MAX 4

struct kept_lines {
    enum kept_lines_status status;
    uint64_t watched; /* ns */
    size_t count;
    struct kept_line lines[KEPT_LINES_MAX]; /* most bytes first */
};

/* For a process that has grown by `growth` bytes a second from `since` to the window's end. */
struct kept_lines kept_lines_of(struct analysis *analysis, uint32_t process, double growth,
                                uint64_t since);

/* For scripts: "named", "needs_bpf" and so on. */
const char *kept_lines_status_name(enum kept_lines_status status);
/* Why no line is named, and what to do, as a sentence; NULL if one is. */
const char *kept_lines_reason(enum kept_lines_status status);
