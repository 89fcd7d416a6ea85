#include "viewer/widgets/prompt.h"

#include "common/text.h"
#include "viewer/widgets/keys.h"
#include "viewer/widgets/paint.h"

#include <curses.h>

#define TYPED_MAX 1024
#define KEY_KILL_LINE ('u' & 0x1f)

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

enum prompt_outcome prompt_press(struct buffer *text, int key)
{
    enum action action = action_of_key(key);
    if (key == KEY_ESCAPE || key == '\t' || action == ACTION_ENTER)
        return key == KEY_ESCAPE ? PROMPT_CANCELLED : key == '\t' ? PROMPT_TAB : PROMPT_ENTERED;
    if (key == KEY_KILL_LINE) {
        buffer_truncate(text, 0);
    } else if (action == ACTION_BACK || key == '\b') {
        size_t size = sub_sat(text->size, 1);
        while (size && continues_character(text->data[size]))
            size--;
        buffer_truncate(text, size);
    } else if (key >= ' ' && key <= UINT8_MAX && text->size < TYPED_MAX) {
        buffer_add(text, &(uint8_t){key}, 1);
    } else {
        return PROMPT_UNCHANGED;
    }
    return PROMPT_EDITED;
}

void prompt_draw(int row, const char *question, const struct buffer *text, const char *hint)
{
    AUTO_FREE char *clean = text_clean(buffer_span(text));
    paint_field(row, 0, COLS, STYLE_PLAIN, "");
    int column = paint_text(row, 0, STYLE_BAR, question) + 1;
    const char *end = clean;
    while (*end && (continues_character(*end) || column + paint_width(end) >= COLS))
        end++;
    column = paint_text(row, column, STYLE_STRONG, end);
    column = paint_text(row, column, STYLE_SELECTED, " ");
    if (column + paint_width(hint) < COLS)
        paint_right(row, STYLE_FAINT, hint);
}
