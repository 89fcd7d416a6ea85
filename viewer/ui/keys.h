/* The key map. The help and the key bar are made from it. */
#pragma once

#include <stddef.h>

enum action {
    ACTION_NONE,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_ENTER,
    ACTION_BACK,
    ACTION_SORT,
    ACTION_GROUP,
    ACTION_NEXT_VIEW,
    ACTION_PREVIOUS_VIEW,
    ACTION_PICK_VIEW, /* by the digit that was pressed */
    ACTION_ALL_FRAMES,
    ACTION_ALL_THREADS,
    ACTION_MODE,
    ACTION_FILTER,
    ACTION_PAUSE,
    ACTION_HELP,
    ACTION_QUIT,
};

#define ACTION_BIT(action) (1u << (action))

struct binding {
    enum action action;
    int keys[3];
    const char *keys_text;
    const char *label; /* in the key bar; NULL to leave it out */
    const char *help;  /* NULL where the row before tells of this one too */
};

extern const struct binding bindings[];
extern const size_t binding_count;

enum action action_of_key(int key);
