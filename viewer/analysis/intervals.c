#include "viewer/analysis/intervals.h"

struct layout {
    struct analysis *analysis;
    uint32_t thread;
    ARRAY(struct interval) intervals;
};

static void add(struct layout *layout, struct profile_stack stack, uint64_t start)
{
    uint64_t earliest = max_u64(layout->analysis->window.from, layout->analysis->health.origin);
    if (stack.weight)
        array_push(&layout->intervals, (struct interval){layout->thread, stack.node, stack.activity,
                                                         max_u64(start, earliest), stack.weight});
}

static struct event_range events_of(const struct layout *layout, enum track_kind kind)
{
    const struct analysis *analysis = layout->analysis;
    return track_within(history_track(&analysis->feed->profile.history, layout->thread, kind),
                        analysis->window);
}

static void add_track(struct layout *layout, enum track_kind kind)
{
    const struct profile *profile = &layout->analysis->feed->profile;
    struct window window = layout->analysis->window;
    struct event_range range = events_of(layout, kind);
    for (const struct event *event = range.first; event != range.end; event++) {
        struct profile_stack stack = profile->stacks.items[event->stack];
        stack.weight = kind == TRACK_ON_CPU
                           ? history_cpu_within(&profile->history, layout->thread, event, window)
                           : event_weight_within(event, window);
        stack.node = stack.node ? stack.node : profile->unknown_node;
        add(layout, stack, event_window(event).from);
    }
}

static void share_out(struct interval *samples, size_t count, uint64_t running)
{
    uint64_t sampled = 0;
    for (size_t i = 0; i < count; i++)
        sampled += samples[i].duration;
    for (size_t i = 0; i < count; i++) {
        uint64_t part = part_of(running, share_of(samples[i].duration, sampled));
        sampled -= samples[i].duration;
        samples[i].duration = min_u64(part, running);
        running -= samples[i].duration;
    }
}

/* Each run goes to its own samples, or if it has none to the next. One scale for the whole thread
 * would let its intervals drift away from their times. */
static void scale_samples(struct layout *layout)
{
    const struct analysis *analysis = layout->analysis;
    struct interval *samples = layout->intervals.items;
    size_t first = 0, next = 0, count = layout->intervals.count;
    uint64_t running = 0;
    struct event_range runs = events_of(layout, TRACK_ON_CPU);
    for (const struct event *run = runs.first; run != runs.end; run++) {
        running += history_cpu_within(&analysis->feed->profile.history, layout->thread, run,
                                      analysis->window);
        while (next < count && samples[next].start + samples[next].duration / 2 < run->end)
            next++;
        if (next > first && next < count) {
            share_out(samples + first, next - first, running);
            first = next;
            running = 0;
        }
    }
    share_out(samples + first, count - first, running);
}

static int by_start(const void *left, const void *right)
{
    const struct interval *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->node, b->node);
}

static void gather(struct layout *layout)
{
    const struct analysis *analysis = layout->analysis;
    const struct profile *profile = &analysis->feed->profile;
    layout->intervals.count = 0;
    add_track(layout, TRACK_SAMPLES);
    if (analysis->query.mode == &modes[MODE_WALL]) {
        if (layout->intervals.count)
            scale_samples(layout);
        else
            add_track(layout, TRACK_ON_CPU);
        add_track(layout, TRACK_WAITS);
        struct window until_now = {analysis->window.from,
                                   min_u64(analysis->window.to, analysis->health.known.to)};
        add(layout, snapshot_open_wait(profile, layout->thread, until_now),
            profile->threads.items[layout->thread].status.time);
    }
    array_sort(&layout->intervals, by_start);
}

void intervals_visit(struct analysis *analysis,
                     void (*visit)(void *context, const struct interval *), void *context)
{
    struct layout layout = {.analysis = analysis};
    for (layout.thread = 1; layout.thread < analysis->snapshot.threads.count; layout.thread++) {
        if (!analysis_matches(analysis, layout.thread))
            continue;
        gather(&layout);
        uint64_t free_from = 0;
        array_each (interval, &layout.intervals) {
            struct profile_stack stack = {interval->thread, interval->node, interval->activity, 0};
            interval->start = max_u64(interval->start, free_from);
            free_from = interval->start + interval->duration;
            if (interval->duration && analysis_shows(analysis, &stack)) {
                interval->node = stack.node;
                visit(context, interval);
            }
        }
    }
    array_deinit(&layout.intervals);
}
