#include "viewer/views/lines.h"

#include <stdarg.h>
#include <stdio.h>

#define PARAGRAPH_MAX 110 /* columns; longer lines are hard to read */

void lines_deinit(struct lines *lines)
{
    array_each (line, &lines->all)
        buffer_deinit(&line->text);
    array_deinit(&lines->all);
    *lines = (struct lines){0};
}

struct line *lines_add_lazy(struct lines *lines, enum style style, line_writer *write, uint32_t id)
{
    uint32_t thread = lines->link.kind == LINK_THREAD ? lines->link.id : 0;
    array_push(&lines->all,
               (struct line){.write = write, id, style, .link = lines->link, .thread = thread});
    return &lines->all.items[lines->all.count - 1];
}

struct line *lines_add_empty(struct lines *lines, enum style style)
{
    return lines_add_lazy(lines, style, NULL, 0);
}

struct line *lines_add(struct lines *lines, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    struct line *line = lines_add_empty(lines, style);
    buffer_add(&line->text, text, length > 0 ? length : 0);
    return line;
}

void lines_add_text(struct lines *lines, const char *text)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        buffer_add(&lines_add_empty(lines, STYLE_PLAIN)->text, text, end - text);
}

void line_add_text(const struct line *line, const struct analysis *analysis, struct buffer *out)
{
    if (line->write)
        line->write(analysis, line->id, out);
    else
        buffer_add_string(out, buffer_text(&line->text));
}

void lines_add_paragraph(struct lines *lines, enum style style, const char *lead, const char *text)
{
    int width = lines->width < PARAGRAPH_MAX ? lines->width : PARAGRAPH_MAX,
        indent = text_width(lead);
    struct line *line = NULL;
    AUTO_FREE char *words = alloc_string(text);
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, " ");
        if (line && text_width(buffer_text(&line->text)) + 1 + text_width(word) <= width)
            buffer_printf(&line->text, " %s", word);
        else
            line = lines_add(lines, style, "%*s%s", indent, line ? "" : lead, word);
    }
}

void line_add_bar(struct line *line, const uint64_t by_phase[PHASES], uint64_t whole, int width)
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
