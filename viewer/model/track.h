/* When one kind of one thread's time was spent. Zero-initialise one to start. */
#pragma once

#include "common/alloc.h"
#include "common/clock.h"
#include "viewer/model/window.h"

struct event {
    uint64_t end, weight;
    uint32_t stack;
    /* The milliseconds before `end` somewhere in which the weight was spent. Zero if it was spent
     * in one piece. */
    uint32_t stretch;
};

struct track {
    ARRAY(struct event) events; /* by their ends */
    uint64_t longest;
};

static inline struct window event_window(const struct event *event)
{
    uint64_t length = event->stretch ? event->stretch * MILLISECOND : event->weight;
    return (struct window){sub_sat(event->end, length), event->end};
}

static inline uint64_t event_weight_within(const struct event *event, struct window window)
{
    struct window own = event_window(event);
    if (own.from >= window.from && own.to <= window.to)
        return event->weight;
    uint64_t overlap = window_length(window_overlap(own, window));
    return event->stretch ? part_of(event->weight, share_of(overlap, window_length(own))) : overlap;
}

/* Returns whether it took a new entry, which one that continues the last does not. */
static inline bool track_add(struct track *track, struct event event)
{
    struct event *last = track->events.count ? &track->events.items[track->events.count - 1] : NULL;
    bool continues = last && last->stack == event.stack && !last->stretch && !event.stretch &&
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

/* Leaves the other empty. The result is of no use until it has been put in order. */
void track_take_over(struct track *track, struct track *other);
void track_put_in_order(struct track *track);

struct event_range {
    const struct event *first, *end;
};

/* All the events that meet the window, and perhaps some later ones. */
struct event_range track_within(const struct track *track, struct window window);
uint64_t track_weight_within(const struct track *track, struct window window);

/* How the past is coarsened: before `until`, only the step of `step_size` that a thing fell in is
 * kept. Both are whole milliseconds. */
struct coarseness {
    uint64_t until, step_size;
};

/* Of an event that ends at that time. */
static inline struct window coarseness_step(struct coarseness coarseness, uint64_t end)
{
    uint64_t from = sub_sat(end, 1) / coarseness.step_size * coarseness.step_size;
    return (struct window){from, min_u64(from + coarseness.step_size, coarseness.until)};
}

/* Merges the events of each stack and step. One that crosses steps stays as it is, so every step
 * keeps its exact totals. `slots` has a zero for each stack, and is left so. */
void track_coarsen(struct track *track, struct coarseness coarseness, uint32_t *slots);
