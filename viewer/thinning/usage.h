/* Chooses which of a profile's entries stay as they are: the pinned, the latest, the heaviest. */
#pragma once

#include "viewer/model/profile.h"

struct usage {
    uint64_t last; /* when it was last seen */
    float share;   /* of the samples, of the waits and of the calls, added up */
    bool is_used, is_pinned;
    bool stays;
};

/* By the profile's ids. A node has the usage of all that lies under it. */
struct profile_usage {
    struct usage *functions, *nodes, *tallies, *threads;
    const struct pins *pins; /* borrowed */
};

/* `bytes` is the size to aim for, which sets how many stay. */
void usage_init(struct profile_usage *usage, const struct profile *profile, const struct pins *pins,
                size_t bytes);
void usage_deinit(struct profile_usage *usage);
