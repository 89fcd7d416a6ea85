/* A line of text that is being typed, in place of the key bar. */
#pragma once

#include "common/buffer.h"

enum prompt_outcome {
    PROMPT_UNCHANGED,
    PROMPT_EDITED,
    PROMPT_TAB,
    PROMPT_ENTERED,
    PROMPT_CANCELLED,
};

enum prompt_outcome prompt_press(struct buffer *text, int key);
void prompt_draw(int row, const char *question, const struct buffer *text, const char *hint);
