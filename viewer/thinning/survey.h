/* Which of a profile's entries are to stay as they are: those that are pinned, the latest and the
 * heaviest. */
#pragma once

#include "viewer/model/profile.h"

struct usage {
    uint64_t last; /* when it was last seen */
    float share;   /* of the samples, of the waits and of the calls, added up */
    bool is_used, is_pinned;
    bool stays;
};

/* By the profile's ids. A node has the usage of all that lies under it. */
struct survey {
    struct usage *functions, *nodes, *tallies, *threads;
    const struct pins *pins; /* borrowed */
};

/* About how many of the latest stay, and how many of the heaviest. */
struct quotas {
    size_t functions, nodes, tallies, threads;
};

void survey_init(struct survey *survey, const struct profile *profile, const struct pins *pins,
                 struct quotas quotas);
void survey_deinit(struct survey *survey);
