/* What a thread waits on, as plain data and in words. It joins what the agent found, in the terms
 * of ring_waits.h, with what the frames say. Its texts are the job's, raw, and point into the
 * profile, so it is good only until that next changes. */
#pragma once

#include "common/buffer.h"
#include "frameworks/code_wait.h"
#include "viewer/model/profile.h"

struct wait_target {
    uint8_t by_frames; /* enum code_wait; it outranks `kind`, which may then tell the means */
    uint8_t kind, action, protocol, flags;
    bool is_lasting; /* a second or more, or since before attach */
    /* Who holds the other end or the lock, or the child: in the waiter's run, by the views' ids. */
    uint32_t pid, tid;
    /* Further descriptors that the same call waits on. For children and for descriptors that are
     * too many to name, how many there are. */
    uint32_t others;
    struct span path, file_system, peer, name;
};

static inline bool wait_target_is_known(const struct wait_target *target)
{
    return target->by_frames || target->kind;
}

/* For scripts: "file", "queue" and so on; "read" and so on, or NULL; "tcp" and so on, or NULL. */
const char *wait_target_kind(const struct wait_target *target);
const char *wait_target_action(const struct wait_target *target);
const char *wait_target_protocol(const struct wait_target *target);

/* "reading /data/shard-17.tar (nfs)", safe to show. The target must be known. */
void wait_target_add_text(const struct wait_target *target, struct buffer *out);
