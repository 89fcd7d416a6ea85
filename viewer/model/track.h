/* A track lists when one thread spent one kind of time, as events in the order of their ends. An
 * event is an amount of time, its weight, that was spent at one stack. Zero-initialise a track to
 * start. */
#pragma once

#include "common/alloc.h"
#include "common/clock.h"
#include "viewer/model/window.h"

struct event {
    uint64_t end, weight;
    uint32_t stack;
    /* The milliseconds before `end` somewhere in which the weight was spent. Zero if it was spent
     * in one piece. */
    uint32_t spread_ms;
};

struct track {
    ARRAY(struct event) events; /* by their ends */
    uint64_t longest;           /* of the events' windows, which bounds a search */
};

static inline struct window event_window(const struct event *event)
{
    uint64_t length = event->spread_ms ? event->spread_ms * MILLISECOND : event->weight;
    return (struct window){sub_sat(event->end, length), event->end};
}

static inline uint64_t event_weight_within(const struct event *event, struct window window)
{
    struct window own = event_window(event);
    if (own.from >= window.from && own.to <= window.to)
        return event->weight;
    uint64_t overlap = window_length(window_overlap(own, window));
    return event->spread_ms ? part_of(event->weight, share_of(overlap, window_length(own)))
                            : overlap;
}

/* Returns whether the track has grown. An event that continues the last one is joined to it. */
static inline bool track_add(struct track *track, struct event event)
{
    struct event *last = track->events.count ? &track->events.items[track->events.count - 1] : NULL;
    bool continues = last && last->stack == event.stack && !last->spread_ms && !event.spread_ms &&
                     last->end + event.weight == event.end;
    event.end = last ? max_u64(event.end, last->end) : event.end;
    if (continues) {
        event.weight += last->weight;
        *last = event;
    } else if (last && track->events.count < track->events.capacity) {
        track->events.items[track->events.count++] = event;
    } else {
        array_push(&track->events, event);
    }
    track->longest = max_u64(track->longest, window_length(event_window(&event)));
    return !continues;
}

/* For an event that ends before the last one. It is put in its place, or as near to it as is cheap.
 */
void track_insert(struct track *track, struct event event);

/* Leaves `other` empty. The track must be sorted before it is used again. */
void track_move_from(struct track *track, struct track *other);
void track_sort(struct track *track);

struct event_range {
    const struct event *first, *end;
};

/* All the events that meet the window, and perhaps some later ones. */
struct event_range track_within(const struct track *track, struct window window);
uint64_t track_weight_within(const struct track *track, struct window window);

/* Before `until`, an event is known only by the step that it fell in. Both are in nanoseconds, and
 * are whole milliseconds. */
struct coarseness {
    uint64_t until, step_size;
};

/* The step of an event that ends at that time. */
static inline struct window coarseness_step(struct coarseness coarseness, uint64_t end)
{
    uint64_t from = sub_sat(end, 1) / coarseness.step_size * coarseness.step_size;
    return (struct window){from, min_u64(from + coarseness.step_size, coarseness.until)};
}

/* Merges the events of each stack and step. One that crosses steps stays as it is, so every step
 * keeps its exact totals. `slots` has a zero for each stack, and is left so. */
void track_coarsen(struct track *track, struct coarseness coarseness, uint32_t *slots);
