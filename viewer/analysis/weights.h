/* The time of a function, a line or a call, now and in the baseline that it is compared with. */
#pragma once

#include "common/alloc.h"
#include "viewer/model/window.h"

struct weights {
    uint64_t self;
    uint64_t total;                 /* with its callees */
    uint64_t self_waiting, waiting; /* the parts of those two spent off a CPU */
    uint64_t base_self, base_total;
};

static inline void weights_add_self(struct weights *sum, const struct weights *part)
{
    sum->self += part->self;
    sum->self_waiting += part->self_waiting;
    sum->base_self += part->base_self;
}

static inline void weights_add_total(struct weights *sum, const struct weights *part)
{
    sum->total += part->total;
    sum->waiting += part->waiting;
    sum->base_total += part->base_total;
}

/* For what has no callees. */
static inline struct weights weights_of_self(const struct weights *weights)
{
    return (struct weights){weights->self,         weights->self,      weights->self_waiting,
                            weights->self_waiting, weights->base_self, weights->base_self};
}

static inline bool weights_are_empty(const struct weights *weights)
{
    return !weights->total && !weights->base_total;
}

/* By how much its share of `all` has grown since the baseline. */
static inline double weights_self_change(const struct weights *weights, const struct weights *all)
{
    return share_of(weights->self, all->total) - share_of(weights->base_self, all->base_total);
}

static inline double weights_total_change(const struct weights *weights, const struct weights *all)
{
    return share_of(weights->total, all->total) - share_of(weights->base_total, all->base_total);
}

/* An id with its time, for lists that are sorted by that. */
struct weighed_id {
    uint32_t id;
    uint64_t weight;
};

static inline int most_weight_first(const void *left, const void *right)
{
    const struct weighed_id *a = left, *b = right;
    return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->id, b->id);
}
