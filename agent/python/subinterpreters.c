#include "agent/python/subinterpreters.h"

#include "common/alloc.h"

#include <stdint.h>
#include <stdlib.h>

struct placed_frame {
    uint64_t place; /* on the C stack */
    size_t index;
    struct capture_python_frame frame;
};

static bool has_inner_frames(const struct capture_sample *sample)
{
    for (size_t i = 0; (sample->flags & CAPTURE_SUBINTERPRETERS) && i < sample->python_count; i++)
        if (sample->python[i].is_in_subinterpreter)
            return true;
    return false;
}

bool subinterpreters_are_in_order(const struct capture_sample *sample)
{
    if (!has_inner_frames(sample))
        return true;
    size_t count = sample->anchor_count ? sample->anchor_count : sample->python_count;
    uint64_t last = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t anchor = sample->python[i].anchor;
        if (anchor && anchor < last)
            return false;
        last = anchor ? anchor : last;
    }
    return true;
}

/* 3.10's anchors are a list of their own, with one for each running frame. Returns false if their
 * numbers differ, as they do for a moment at each call. */
static bool place_by_count(const struct capture_sample *sample, struct placed_frame *frames)
{
    size_t used = 0;
    for (size_t i = 0; i < sample->python_count; i++)
        frames[i].place = i && sample->python[i].suspended ? 0 : sample->python[used++].anchor;
    return used == sample->anchor_count;
}

static int innermost_first(const void *left, const void *right)
{
    const struct placed_frame *a = left, *b = right;
    return a->place != b->place ? COMPARE(a->place, b->place) : COMPARE(a->index, b->index);
}

void subinterpreters_order_frames(struct capture_sample *sample)
{
    bool is_counted = sample->anchor_count;
    size_t count = sample->python_count;
    if (subinterpreters_are_in_order(sample))
        return;
    AUTO_FREE struct placed_frame *frames = alloc_zeroed(count * sizeof(*frames));
    for (size_t i = 0; i < count; i++)
        frames[i] = (struct placed_frame){sample->python[i].anchor, i, sample->python[i]};
    if (is_counted && !place_by_count(sample, frames)) {
        sample->python_count = sample->anchor_count = 0;
        sample->flags |= CAPTURE_PYTHON_BROKEN;
        return;
    }
    /* A frame without a record runs where its caller does. */
    for (size_t i = count; i-- > 0;)
        if (!frames[i].place)
            frames[i].place = i + 1 < count ? frames[i + 1].place : UINT64_MAX;
    qsort(frames, count, sizeof(*frames), innermost_first);
    if (frames[count - 1].index != count - 1)
        sample->outermost_frame = 0;
    for (size_t i = 0; i < count; i++)
        sample->python[i] = frames[i].frame;
    for (size_t i = 0, used = 0; is_counted && i < count; i++)
        if (frames[i].place != UINT64_MAX && (!i || frames[i].place != frames[i - 1].place))
            sample->python[used++].anchor = frames[i].place;
}
