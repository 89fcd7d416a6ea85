#include "viewer/ui/view.h"

#define CHANGE_MARKED_FROM 0.005

const struct view *const views[] = {
    &overview_view, &phases_view, &ops_view,    &modules_view,  &ranks_view,
    &top_view,      &tree_view,   &flame_view,  &timeline_view, &threads_view,
    &stacks_view,   &cuda_view,   &health_view,
};
const size_t view_count = COUNT_OF(views);

#define VERDICT_VIEWS 5

int view_digit(size_t index)
{
    return index < VERDICT_VIEWS ? '0' : '1' + (int)(index - VERDICT_VIEWS);
}

void view_say(struct area area, const char *text)
{
    int room = area.columns - paint_width(text);
    if (area.rows)
        paint_text(area.top + area.rows / 3, room > 0 ? room / 2 : 0, STYLE_PLAIN, text);
}

int view_paint_weights(int row, const struct weights *weights, const struct analysis *analysis,
                       enum weights_columns columns, bool is_selected)
{
    struct weights all = analysis_all(analysis);
    AUTO_BUFFER struct buffer text = {0};
    weights_add_columns(weights, analysis, columns, &text);
    buffer_add_string(&text, " ");
    int end = paint_text(row, 0, is_selected ? STYLE_SELECTED : STYLE_PLAIN, buffer_text(&text));
    const double changes[] = {weights_self_change(weights, &all),
                              weights_total_change(weights, &all)};
    for (int i = 0; analysis->base && !is_selected && i < 2; i++) {
        struct short_text change = text_change(changes[i]);
        if (changes[i] >= CHANGE_MARKED_FROM || changes[i] <= -CHANGE_MARKED_FROM)
            paint_text(row, end / 2 * (i + 1) - 1 - paint_width(change.text),
                       changes[i] > 0 ? STYLE_GROWN : STYLE_SHRUNK, change.text);
    }
    return end;
}

uint32_t view_next_match(const struct search *search, size_t *index, int direction)
{
    size_t count = search->matches.count;
    if (!count)
        return CALL_ROOT;
    *index = direction ? (*index + count + direction) % count : 0;
    return search->matches.items[*index].call;
}
