#include "viewer/views/weights_text.h"

#include "viewer/widgets/paint.h"

#define CHANGE_MARKED_FROM 0.005

void weights_add_titles(const struct analysis *analysis, const char *self_mark,
                        const char *total_mark, struct buffer *out)
{
    if (analysis->base)
        buffer_printf(out, "   SELF %sCHANGE   TOTAL %sCHANGE", self_mark, total_mark);
    else
        buffer_printf(out, "  %sSELF  %sTOTAL     TIME", self_mark, total_mark);
}

void weights_add_columns(const struct weights *weights, const struct analysis *analysis,
                         bool is_tree, struct buffer *out)
{
    struct weights all = analysis_all(analysis);
    struct short_text self = text_percent(analysis_share(analysis, weights->self));
    struct short_text total = text_percent(analysis_share(analysis, weights->total));
    if (analysis->base)
        buffer_printf(out, "%7s %7s %7s %7s", self.text,
                      text_change(weights_self_change(weights, &all)).text, total.text,
                      text_change(weights_total_change(weights, &all)).text);
    else
        buffer_printf(out, "%7s %7s %8s", self.text, total.text,
                      text_duration(is_tree ? weights->total : weights->self).text);
}

void weights_add_words(const struct weights *weights, const struct analysis *analysis,
                       struct buffer *out)
{
    buffer_printf(out, "self %s, total %s (%s)",
                  text_percent(analysis_share(analysis, weights->self)).text,
                  text_percent(analysis_share(analysis, weights->total)).text,
                  text_duration(weights->total).text);
    if (analysis->base)
        buffer_printf(out, "; was %s, %s (%s)",
                      text_percent(analysis_share(analysis->base, weights->base_self)).text,
                      text_percent(analysis_share(analysis->base, weights->base_total)).text,
                      text_duration(weights->base_total).text);
    else if (weights->waiting)
        buffer_printf(out, ", %s of it waiting",
                      text_percent(share_of(weights->waiting, weights->total)).text);
}

int weights_paint_columns(int row, const struct weights *weights, const struct analysis *analysis,
                          bool is_tree, bool is_selected)
{
    struct weights all = analysis_all(analysis);
    AUTO_BUFFER struct buffer text = {0};
    weights_add_columns(weights, analysis, is_tree, &text);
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
