#include "viewer/verdict/stack_order.h"

#include "viewer/analysis/snapshot.h"

#define EVENTS_READ 4000 /* the latest, of each track */

/* A thread's samples and waits, in the order of their ends. */
struct walk {
    struct event_range tracks[2];
    uint64_t until;
};

static struct walk walk_of(const struct profile *profile, uint32_t thread, struct window window)
{
    struct walk walk = {
        {track_within(history_track(&profile->history, thread, TRACK_SAMPLES), window),
         track_within(history_track(&profile->history, thread, TRACK_WAITS), window)},
        window.to};
    /* Where the history is coarse, order means nothing. */
    uint64_t from = profile->history.coarseness.until;
    for (struct event_range *track = walk.tracks; track < walk.tracks + 2; track++)
        if (track->end - track->first > EVENTS_READ)
            from = max_u64(from, track->end[-EVENTS_READ].end);
    for (struct event_range *track = walk.tracks; from && track < walk.tracks + 2; track++) {
        const struct event *first = track->end;
        while (first > track->first && first[-1].end >= from)
            first--;
        track->first = first;
    }
    return walk;
}

static const struct event *walk_next(struct walk *walk)
{
    struct event_range *a = &walk->tracks[0], *b = &walk->tracks[1];
    struct event_range *earlier =
        b->first == b->end || (a->first != a->end && a->first->end < b->first->end) ? a : b;
    return earlier->first != earlier->end && earlier->first->end <= walk->until ? earlier->first++
                                                                                : NULL;
}

double stack_order_share_marked(struct stack_classifier *classifier, uint32_t thread,
                                struct window window, unsigned marks)
{
    const struct profile *profile = classifier->profile;
    struct profile_stack open = snapshot_open_wait(profile, thread, window);
    uint64_t all = open.weight,
             marked = stack_classify(classifier, open.node).marks & marks ? all : 0;
    for (enum track_kind kind = TRACK_SAMPLES; kind <= TRACK_WAITS; kind++) {
        struct event_range range =
            track_within(history_track(&profile->history, thread, kind), window);
        for (const struct event *event = range.first; event != range.end; event++) {
            uint64_t weight = event_weight_within(event, window);
            all += weight;
            if (stack_classify(classifier, profile->stacks.items[event->stack].node).marks & marks)
                marked += weight;
        }
    }
    return share_of(marked, all);
}

static uint64_t call_of(struct stack_classifier *classifier, uint32_t node)
{
    const struct profile *profile = classifier->profile;
    const struct profile_node *python =
        &profile->nodes.items[stack_classify(classifier, node).python_node];
    return key_of_pair(python->parent, profile->frames.items[python->frame].function);
}

struct time_in_call stack_order_time_in_call(struct stack_classifier *classifier, uint32_t thread,
                                             uint32_t node, struct window window)
{
    struct time_in_call in_call = {0};
    struct walk walk = walk_of(classifier->profile, thread, window);
    uint64_t call = 0, began = 0, last_end = 0;
    for (const struct event *event; (event = walk_next(&walk));) {
        uint64_t seen = call_of(classifier, classifier->profile->stacks.items[event->stack].node);
        if (seen && seen != call) {
            in_call.longest = max_u64(in_call.longest, last_end - began);
            began = last_end ? last_end : max_u64(event_window(event).from, window.from);
            call = seen;
        }
        last_end = seen ? event->end : last_end;
    }
    if (call && call == call_of(classifier, node))
        in_call.current = sub_sat(window.to, began);
    else
        in_call.longest = max_u64(in_call.longest, sub_sat(last_end, began));
    return in_call;
}
