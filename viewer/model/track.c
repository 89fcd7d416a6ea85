#include "viewer/model/track.h"

#define MOVES_MAX 256

void track_insert(struct track *track, struct event event)
{
    size_t at = track->events.count, least = sub_sat(at, MOVES_MAX);
    array_push(&track->events, event);
    struct event *events = track->events.items;
    for (; at > least && events[at - 1].end > event.end; at--)
        events[at] = events[at - 1];
    event.end = at ? max_u64(event.end, events[at - 1].end) : event.end;
    events[at] = event;
    track->longest = max_u64(track->longest, window_length(event_window(&event)));
}

void track_move_from(struct track *track, struct track *other)
{
    if (!track->events.items) {
        *track = *other;
    } else {
        array_append(&track->events, &other->events);
        track->longest = max_u64(track->longest, other->longest);
        array_deinit(&other->events);
    }
    *other = (struct track){0};
}

static int by_end(const void *left, const void *right)
{
    return COMPARE(((const struct event *)left)->end, ((const struct event *)right)->end);
}

void track_sort(struct track *track)
{
    for (size_t i = 1; i < track->events.count; i++) {
        if (track->events.items[i].end < track->events.items[i - 1].end) {
            array_sort(&track->events, by_end);
            return;
        }
    }
}

static const struct event *first_to_end_from(const struct track *track, uint64_t time)
{
    size_t low = 0, high = track->events.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (track->events.items[middle].end < time)
            low = middle + 1;
        else
            high = middle;
    }
    return track->events.items + low;
}

struct event_range track_within(const struct track *track, struct window window)
{
    if (!track->events.count || window.to < window.from)
        return (struct event_range){0};
    uint64_t beyond = window.to + track->longest + 1;
    return (struct event_range){first_to_end_from(track, window.from),
                                beyond > window.to ? first_to_end_from(track, beyond)
                                                   : track->events.items + track->events.count};
}

uint64_t track_weight_within(const struct track *track, struct window window)
{
    uint64_t weight = 0;
    struct event_range range = track_within(track, window);
    for (const struct event *event = range.first; event != range.end; event++)
        weight += event_weight_within(event, window);
    return weight;
}

void track_coarsen(struct track *track, struct coarseness coarseness, uint32_t *slots)
{
    struct event *events = track->events.items;
    AUTO_ARRAY ARRAY(struct event) merged = {0};
    size_t next = 0, kept = 0, count = track->events.count;
    while (next < count && events[next].end <= coarseness.until) {
        struct window step = coarseness_step(coarseness, events[next].end);
        uint32_t spread_ms = window_length(step) / MILLISECOND;
        for (; next < count && events[next].end <= step.to; next++) {
            struct event event = events[next];
            if (event_window(&event).from < step.from) {
                events[kept++] = event;
                continue;
            }
            if (!slots[event.stack]) {
                array_push(&merged, (struct event){step.to, 0, event.stack, spread_ms});
                slots[event.stack] = merged.count;
            }
            array_reach(&merged, slots[event.stack] - 1)->weight += event.weight;
        }
        array_each (event, &merged) {
            slots[event->stack] = 0;
            events[kept++] = *event;
        }
        merged.count = 0;
        track->longest = max_u64(track->longest, window_length(step));
    }
    while (next < count)
        events[kept++] = events[next++];
    track->events.count = kept;
    array_trim(&track->events);
}
