#include "viewer/views/sheet.h"

#include "viewer/verdict/finding_text.h"

#include <stdarg.h>
#include <stdio.h>

#define PARAGRAPH_MAX 110 /* columns; longer lines are hard to read */

void sheet_deinit(struct sheet *sheet)
{
    array_each (line, &sheet->lines)
        buffer_deinit(&line->text);
    array_deinit(&sheet->lines);
}

struct sheet_line *sheet_add(struct sheet *sheet, enum tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    struct sheet_line line = {.tone = tone, .link = sheet->link};
    buffer_add(&line.text, text, length > 0 ? length : 0);
    array_push(&sheet->lines, line);
    return &sheet->lines.items[sheet->lines.count - 1];
}

void sheet_add_paragraph(struct sheet *sheet, enum tone tone, const char *lead, const char *text)
{
    int width = sheet->width < PARAGRAPH_MAX ? sheet->width : PARAGRAPH_MAX,
        indent = text_width(lead);
    struct sheet_line *line = NULL;
    AUTO_FREE char *words = alloc_string(text);
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, " ");
        if (line && text_width(buffer_text(&line->text)) + 1 + text_width(word) <= width)
            buffer_printf(&line->text, " %s", word);
        else
            line = sheet_add(sheet, tone, "%*s%s", indent, line ? "" : lead, word);
    }
}

void sheet_add_bar(struct sheet_line *line, const uint64_t by_phase[PHASES], uint64_t whole,
                   int width)
{
    line->bar_column = text_width(buffer_text(&line->text));
    line->bar_width = width;
    uint64_t sum = 0;
    int filled = 0;
    for (size_t i = 1; i <= PHASES; i++) {
        sum += by_phase[i % PHASES]; /* "other" comes last */
        for (; filled < (int)part_of(width, share_of(min_u64(sum, whole), whole)); filled++)
            buffer_add_string(&line->text, phases[i % PHASES].letter);
    }
    buffer_printf(&line->text, "%*s", width - filled, "");
}

void sheet_add_step(struct sheet *sheet, enum tone tone, uint64_t step)
{
    sheet_add(sheet, tone, "A step (one forward and backward pass) takes %s: %.3g a second.",
              text_latency(step).text, share_of(SECOND, step));
}

void sheet_line_add_text(const struct sheet_line *line, struct names *names, struct buffer *out)
{
    if (line->tone == TONE_FRAME)
        buffer_printf(out, "    %s", names_frame(names, line->frame));
    else
        buffer_add_string(out, buffer_text(&line->text));
}

bool sheet_has_training(struct sheet *sheet, const struct training *training)
{
    if (!training->total)
        sheet_add_paragraph(sheet, TONE_PLAIN, "",
                            "No thread has been seen training with PyTorch, Lightning, Hugging "
                            "Face's Trainer or Paddle.");
    return training->total;
}

void sheet_add_absences(struct sheet *sheet, const struct training *training)
{
    if (!profile_has_hosts(training->classifier->profile))
        return;
    AUTO_BUFFER struct buffer text = {0};
    struct absent_ranks absent = absent_ranks_of(training->analysis);
    silent_ranks_add_text(&absent, training->classifier->profile, &text);
    missing_ranks_add_text(&absent, &text);
    absent_ranks_deinit(&absent);
    if (text.size)
        sheet_add_paragraph(sheet, TONE_ALARM, "", buffer_text(&text));
}
