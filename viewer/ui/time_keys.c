#include "viewer/ui/time_keys.h"

#include "viewer/analysis/analysis_text.h"
#include "viewer/views/axis.h"

#define FIRST_REWIND_MAX (10 * SECOND)

static const uint64_t sliding_windows[] = {10 * SECOND, 30 * SECOND, 60 * SECOND, 300 * SECOND};

static struct time_range next_sliding(struct time_range time)
{
    if (time.to || time.from)
        return (struct time_range){0};
    for (size_t i = 0; i < COUNT_OF(sliding_windows); i++)
        if (sliding_windows[i] > time.last)
            return (struct time_range){.last = sliding_windows[i]};
    return (struct time_range){0};
}

/* From the start of sampling. */
static struct window relative(const struct analysis *analysis, struct window window)
{
    return (struct window){sub_sat(window.from, analysis->health.origin),
                           sub_sat(window.to, analysis->health.origin)};
}

/* By half its length. All the time since attach first narrows to its end. */
static struct time_range moved(struct time_range live, const struct analysis *analysis,
                               bool is_back)
{
    struct time_range time = analysis->query.time;
    struct window known = relative(analysis, analysis->health.known);
    struct window shown = relative(analysis, analysis_covered(analysis));
    uint64_t length = time.last ? time.last : time.to ? time.to - time.from : 0;
    if (!length || length >= window_length(known))
        length = axis_next_step(min_u64(window_length(known) / 3, FIRST_REWIND_MAX) + 1, -1);
    /* In the coarse past, a smaller move would show the same. */
    uint64_t step = max_u64(length / 2, 1), end = time.to ? min_u64(time.to, known.to) : known.to;
    struct coarseness coarseness = analysis->feed->profile.history.coarseness;
    if (shown.from < sub_sat(coarseness.until, analysis->health.origin))
        step = max_u64(step, coarseness.step_size);
    if (!is_back && (!time.to || end + step >= known.to))
        return live;
    end = !is_back  ? end + step
          : time.to ? sub_sat(end, step)
                    : sub_sat(end, step / 2) / step * step;
    end = max_u64(end, known.from + length);
    return (struct time_range){.from = end - length, .to = end};
}

static void mark_baseline(struct analysis *analysis, struct buffer *notice)
{
    struct window shown = relative(analysis, analysis_covered(analysis));
    if (!analysis->total || !window_length(shown)) {
        buffer_add_string(notice, "There is nothing here to take as a baseline.");
        return;
    }
    analysis_compare(analysis, analysis->feed,
                     (struct time_range){.from = shown.from, .to = shown.to});
    buffer_add_string(notice, "The baseline is ");
    analysis_add_time(analysis->base, notice);
    bool goes_on = !analysis->query.time.to && !ring_state_has_ended(analysis->health.state);
    buffer_add_string(notice, goes_on ? "; what follows is compared with it."
                                      : "; now choose a range to compare with it.");
    if (goes_on && !analysis->query.time.last)
        analysis_set_time(analysis, (struct time_range){.from = shown.to});
}

bool time_keys_act(struct time_range live, struct analysis *analysis, enum action action,
                   struct buffer *notice)
{
    bool has_ended = ring_state_has_ended(analysis->health.state);
    if (action == ACTION_WINDOW)
        analysis_set_time(analysis, next_sliding(analysis->query.time));
    else if (action == ACTION_REWIND || action == ACTION_FORWARD)
        analysis_set_time(analysis, moved(live, analysis, action == ACTION_REWIND));
    else if (action == ACTION_RESET)
        analysis_set_time(analysis,
                          (struct time_range){.from = has_ended ? 0 : analysis->health.elapsed});
    else if (action == ACTION_BACK && analysis->query.time.to)
        analysis_set_time(analysis, live);
    else if (action == ACTION_BASELINE)
        mark_baseline(analysis, notice);
    else
        return false;
    return true;
}
