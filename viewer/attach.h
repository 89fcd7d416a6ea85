/* profview -p PID: the live ring that has all those processes, from an agent of our own if need be.
 */
#pragma once

#include "common/cli.h"
#include "viewer/input/feed.h"

/* Zero-initialise one to start. */
struct attachment {
    pid_t agent; /* zero unless we started one; it ends with us, however we end */
};

struct feed *attachment_open(struct attachment *attachment, const struct pid_list *pids,
                             struct error *error);
/* Has an agent of our own sample for that long, or until the job ends, and then stops it. */
void attachment_gather(struct attachment *attachment, struct feed *feed, uint64_t duration);
void attachment_close(struct attachment *attachment);
