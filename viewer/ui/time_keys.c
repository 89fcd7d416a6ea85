#include "viewer/ui/time_keys.h"

#include "viewer/analysis/axis.h"

#define FIRST_REWIND_MAX (10 * SECOND)

static const uint64_t sliding_windows[] = {10 * SECOND, 30 * SECOND, 60 * SECOND, 300 * SECOND};

void time_keys_note(struct time_keys *keys, const struct study *study)
{
    if (!study->choice.time.to)
        keys->live = study->choice.time;
}

static struct time_choice next_sliding(struct time_choice time)
{
    if (time.to || time.from)
        return (struct time_choice){0};
    for (size_t i = 0; i < COUNT_OF(sliding_windows); i++)
        if (sliding_windows[i] > time.last)
            return (struct time_choice){.last = sliding_windows[i]};
    return (struct time_choice){0};
}

/* From the start of sampling. */
static struct window relative(const struct study *study, struct window window)
{
    return (struct window){excess_of(window.from, study->health.origin),
                           excess_of(window.to, study->health.origin)};
}

/* By half its length. All the time since attach first narrows to its end. */
static struct time_choice moved(const struct time_keys *keys, const struct study *study,
                                bool is_back)
{
    struct time_choice time = study->choice.time;
    struct window known = relative(study, study->health.known);
    struct window shown = relative(study, study_covered(study));
    uint64_t length = time.last ? time.last : time.to ? time.to - time.from : 0;
    if (!length || length >= window_length(known))
        length = axis_next_step(least_of(window_length(known) / 3, FIRST_REWIND_MAX) + 1, -1);
    /* In the coarse past, a smaller move would show the same. */
    uint64_t step = most_of(length / 2, 1), end = time.to ? least_of(time.to, known.to) : known.to;
    if (shown.from <
        relative(study, (struct window){study->feed->profile.history.coarseness.until, 0}).from)
        step = most_of(step, study->feed->profile.history.coarseness.grain);
    if (!is_back && (!time.to || end + step >= known.to))
        return keys->live;
    end = !is_back  ? end + step
          : time.to ? excess_of(end, step)
                    : excess_of(end, step / 2) / step * step;
    end = most_of(end, known.from + length);
    return (struct time_choice){.from = end - length, .to = end};
}

static void mark_baseline(struct study *study, struct buffer *notice)
{
    struct window shown = relative(study, study_covered(study));
    if (!study->total || !window_length(shown)) {
        buffer_add_string(notice, "There is nothing here to take as a baseline.");
        return;
    }
    study_compare(study, study->feed, (struct time_choice){.from = shown.from, .to = shown.to});
    buffer_add_string(notice, "The baseline is ");
    study_add_time(study->base, notice);
    bool goes_on = !study->choice.time.to && !ring_state_has_ended(study->health.state);
    buffer_add_string(notice, goes_on ? "; what follows is compared with it."
                                      : "; now choose a range to compare with it.");
    if (goes_on && !study->choice.time.last)
        study_set_time(study, (struct time_choice){.from = shown.to});
}

bool time_keys_act(struct time_keys *keys, struct study *study, enum action action,
                   struct buffer *notice)
{
    bool has_ended = ring_state_has_ended(study->health.state);
    if (action == ACTION_WINDOW)
        study_set_time(study, next_sliding(study->choice.time));
    else if (action == ACTION_REWIND || action == ACTION_FORWARD)
        study_set_time(study, moved(keys, study, action == ACTION_REWIND));
    else if (action == ACTION_RESET)
        study_set_time(study, (struct time_choice){.from = has_ended ? 0 : study->health.elapsed});
    else if (action == ACTION_BACK && study->choice.time.to)
        study_set_time(study, keys->live);
    else if (action == ACTION_BASELINE)
        mark_baseline(study, notice);
    else
        return false;
    return true;
}
