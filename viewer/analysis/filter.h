/* Which threads are looked at. A thread passes if, for each key that has ranges, it lies in one.
 * Zero-initialise one for all threads; its owner deinits the ranges. */
#pragma once

#include "common/buffer.h"
#include "common/error.h"
#include "viewer/model/profile.h"

/* Narrowest first. */
enum filter_key {
    FILTER_TID,
    FILTER_PID,
    FILTER_RANK,
    FILTER_HOST,
    FILTER_KEYS
};

struct filter_range {
    enum filter_key key;
    int64_t first, last;
    const char *hosts; /* a list, in place of those; borrowed */
};

struct filter {
    ARRAY(struct filter_range) ranges;
};

/* All that a filter asks of a thread. */
struct filter_subject {
    const char *host;
    int32_t rank; /* negative for none */
    uint32_t pid, tid;
};

/* Adds a list such as "0,4-7". */
int filter_parse(struct filter *filter, enum filter_key key, const char *list, struct error *error);

/* Adds a list of hosts, which it borrows; see host_list.h. */
int filter_parse_hosts(struct filter *filter, const char *list, struct error *error);
/* Replaces it by one for what has that key in common with that thread, if anything does. */
void filter_focus(struct filter *filter, const struct profile *profile, uint32_t thread,
                  enum filter_key key);

bool filter_has(const struct filter *filter, enum filter_key key);
bool filter_admits(const struct filter *filter, struct filter_subject subject);
bool filter_passes(const struct filter *filter, const struct profile *profile, uint32_t thread);

/* "rank 0,4-7 and thread 12" */
void filter_describe(const struct filter *filter, struct buffer *out);
