/* Tells from a stack's frames whether it waits for a queue, a lock, the rendezvous and the like, by
 * the rows of kind ROW_WAIT. From the innermost frame outwards, the last row that names a wait
 * decides: Queue.get waits on a condition, which waits on a lock. The first Python frame without a
 * row ends the search. Each function is looked up once. Zero-initialise a classifier to start. */
#pragma once

#include "frameworks/code_wait.h"
#include "viewer/names/names.h"

struct wait_classifier {
    ARRAY(uint8_t) functions;
    uint64_t thinnings; /* the profile's count when that cache was filled */
};

enum code_wait wait_classify(struct wait_classifier *classifier, const struct profile *profile,
                             struct names *names, uint32_t node);
