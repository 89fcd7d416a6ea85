#include "viewer/verdict/stack_order.h"

#include "viewer/analysis/snapshot.h"
#include "viewer/verdict/criteria.h"

#define EVENTS_READ 4000 /* the latest, of each track */
#define STEPS_MIN 4
#define PERIODS_PER_PART 2.5 /* below that, a part would often fall between two samples */
#define REGULAR_WITHIN 0.3
#define REGULAR_SHARE 0.75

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

/* The mean, if most are near the median. Steps shorter than the period can beat against
 * it, but the beats are irregular, since the period varies. */
static uint64_t regular_mean(uint64_t *lengths, size_t count)
{
    qsort(lengths, count, sizeof(*lengths), ascending_u64);
    uint64_t median = lengths[count / 2], slack = part_of(median, REGULAR_WITHIN), sum = 0,
             near = 0;
    for (size_t i = 0; i < count; i++) {
        sum += lengths[i];
        near += lengths[i] + slack >= median && lengths[i] <= median + slack;
    }
    return count && share_of(near, count) >= REGULAR_SHARE ? sum / count : 0;
}

/* A step ends where the second set of phases gives way to the first. */
static uint64_t time_between(struct stack_classifier *classifier, struct walk walk,
                             const unsigned parts[2], uint64_t period)
{
    AUTO_ARRAY ARRAY(uint64_t) lengths = {0};
    uint64_t weights[2] = {0}, last_end = 0, step_began = 0;
    bool is_in_second = false;
    for (const struct event *event; (event = walk_next(&walk));) {
        unsigned phase = BIT(
            stack_classify(classifier, classifier->profile->stacks.items[event->stack].node).phase);
        if (!(phase & (parts[0] | parts[1])))
            continue;
        if (is_in_second && (phase & parts[0])) {
            if (step_began)
                array_push(&lengths, last_end - step_began);
            step_began = last_end;
        }
        is_in_second = phase & parts[1];
        weights[is_in_second] += event->weight;
        last_end = event->end;
    }
    bool is_resolved =
        lengths.count >= STEPS_MIN &&
        min_u64(weights[0], weights[1]) >= part_of(period * (lengths.count + 1), PERIODS_PER_PART);
    return is_resolved ? regular_mean(lengths.items, lengths.count) : 0;
}

uint64_t stack_order_step_time(struct stack_classifier *classifier, uint32_t thread,
                               struct window window, uint64_t period)
{
    enum {
        DATA = BIT(PHASE_DATA),
        FORWARD = BIT(PHASE_FORWARD),
        UPDATE = BIT(PHASE_BACKWARD) | BIT(PHASE_OPTIMIZER),
    };
    static const unsigned divisions[][2] = {{DATA | FORWARD, UPDATE}, {DATA, FORWARD | UPDATE}};
    struct walk walk = walk_of(classifier->profile, thread, window);
    uint64_t step = 0;
    for (size_t i = 0; i < COUNT_OF(divisions) && !step; i++)
        step = time_between(classifier, walk, divisions[i], period);
    return step;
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
