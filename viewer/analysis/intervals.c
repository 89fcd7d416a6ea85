#include "viewer/analysis/intervals.h"

static void add(struct intervals *self, struct profile_stack stack, uint64_t start)
{
    uint64_t earliest = max_u64(self->analysis->window.from, self->analysis->health.origin);
    if (stack.weight)
        array_push(&self->list, (struct interval){stack.node, stack.activity,
                                                  max_u64(start, earliest), stack.weight});
}

static void add_track(struct intervals *self, enum track_kind kind)
{
    const struct profile *profile = &self->analysis->feed->profile;
    struct window window = self->analysis->window;
    struct event_range range =
        track_within(history_track(&profile->history, self->thread, kind), window);
    for (const struct event *event = range.first; event != range.end; event++) {
        struct profile_stack stack = profile->stacks.items[event->stack];
        stack.weight = kind == TRACK_ON_CPU
                           ? history_cpu_within(&profile->history, self->thread, event, window)
                           : event_weight_within(event, window);
        stack.node = stack.node ? stack.node : profile->unknown_node;
        add(self, stack, event_window(event).from);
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

/* Each report of time on a CPU is shared out among its own samples, or among the next if it has
 * none. One scale for the whole thread would let its intervals drift away from their times. */
static void scale_samples(struct intervals *self)
{
    const struct analysis *analysis = self->analysis;
    struct interval *samples = self->list.items;
    size_t first = 0, next = 0, count = self->list.count;
    uint64_t running = 0;
    const struct history *history = &analysis->feed->profile.history;
    struct event_range on_cpu =
        track_within(history_track(history, self->thread, TRACK_ON_CPU), analysis->window);
    for (const struct event *event = on_cpu.first; event != on_cpu.end; event++) {
        running += history_cpu_within(history, self->thread, event, analysis->window);
        while (next < count && samples[next].start + samples[next].duration / 2 < event->end)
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

static void gather(struct intervals *self)
{
    const struct analysis *analysis = self->analysis;
    const struct profile *profile = &analysis->feed->profile;
    add_track(self, TRACK_SAMPLES);
    if (analysis->query.mode == &modes[MODE_WALL]) {
        if (self->list.count)
            scale_samples(self);
        else
            add_track(self, TRACK_ON_CPU);
        add_track(self, TRACK_WAITS);
        struct window until_now = {analysis->window.from,
                                   min_u64(analysis->window.to, analysis->health.known.to)};
        add(self, snapshot_open_wait(profile, self->thread, until_now),
            profile->threads.items[self->thread].status.time);
    }
    array_sort(&self->list, by_start);
}

static void keep_shown(struct intervals *self)
{
    size_t kept = 0;
    uint64_t free_from = 0;
    array_each (each, &self->list) {
        struct profile_stack stack = {self->thread, each->node, each->activity, 0};
        uint64_t start = max_u64(each->start, free_from);
        free_from = start + each->duration;
        if (each->duration && analysis_shows(self->analysis, &stack))
            self->list.items[kept++] =
                (struct interval){stack.node, each->activity, start, each->duration};
    }
    self->list.count = kept;
}

bool intervals_next_thread(struct intervals *self)
{
    self->list.count = 0;
    while (!self->list.count && ++self->thread < self->analysis->snapshot.threads.count) {
        if (analysis_matches(self->analysis, self->thread))
            gather(self);
        keep_shown(self);
    }
    return self->list.count;
}
