#include "viewer/views/axis.h"

#define RULER_GAP 9 /* cells from one time to the next, at the least */

static const uint32_t round_steps_ms[] = {10,      20,      50,       100,      200,     500,
                                          1000,    2000,    5000,     10000,    20000,   30000,
                                          60000,   120000,  300000,   600000,   1200000, 1800000,
                                          3600000, 7200000, 21600000, 43200000, 86400000};

uint64_t axis_next_step(uint64_t step, int direction)
{
    uint64_t below = round_steps_ms[0] * MILLISECOND;
    for (size_t i = 0; i < COUNT_OF(round_steps_ms); i++) {
        uint64_t round = round_steps_ms[i] * MILLISECOND;
        if (round > step && direction > 0)
            return round;
        below = round < step ? round : below;
    }
    return direction > 0 ? 2 * min_u64(step, UINT64_MAX / 4) : below;
}

uint64_t axis_step_for(const struct analysis *analysis, struct window window, size_t cells)
{
    uint64_t from = sub_sat(window.from, analysis->health.origin);
    uint64_t last = sub_sat(window.to, analysis->health.origin + 1);
    uint64_t step = axis_next_step(0, 1);
    while (step < UINT64_MAX / 4 &&
           (sub_sat(last / step, from / step) >= cells || step < 2 * analysis->feed->header.period))
        step = axis_next_step(step, 1);
    return step;
}

struct axis axis_over(const struct analysis *analysis, struct window window, size_t most_cells)
{
    uint64_t step = axis_step_for(analysis, window, most_cells);
    uint64_t from = window.from - sub_sat(window.from, analysis->health.origin) % step;
    size_t cells = window_length(window) ? (window.to - from + step - 1) / step : 0;
    return (struct axis){from, step, min_u64(cells, most_cells), window};
}

struct window axis_cell(const struct axis *axis, size_t cell)
{
    uint64_t from = axis->from + cell * axis->step;
    return window_overlap((struct window){from, from + axis->step}, axis->limits);
}

bool axis_cell_meets(const struct axis *axis, size_t cell, struct window window)
{
    return window_length(window_overlap(axis_cell(axis, cell), window));
}

void axis_add_ruler(const struct axis *axis, uint64_t origin, struct buffer *out)
{
    uint64_t gap = axis->step;
    while (gap < UINT64_MAX / 4 && (gap / axis->step < RULER_GAP || gap % axis->step))
        gap = axis_next_step(gap, 1);
    size_t used = 0;
    for (size_t cell = 0; cell < axis->cells; cell++) {
        uint64_t time = axis->from + cell * axis->step - origin;
        size_t length = 1 + strlen(text_moment(time).text);
        if (time % gap == 0 && cell >= used && cell + length <= axis->cells) {
            buffer_printf(out, "%*s|%s", (int)(cell - used), "", text_moment(time).text);
            used = cell + length;
        }
    }
}

bool axis_add_coarseness(const struct analysis *analysis, struct buffer *out)
{
    struct coarseness coarseness = analysis->feed->profile.history.coarseness;
    if (coarseness.until)
        buffer_printf(out, "steps of %s before %s", text_span(coarseness.step_size).text,
                      text_moment(sub_sat(coarseness.until, analysis->health.origin)).text);
    return coarseness.until;
}
