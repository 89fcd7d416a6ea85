/* A view of the screen. Each is one entry of the table in screen.c, and keeps its own state. */
#pragma once

#include "viewer/analysis/study.h"
#include "viewer/ui/keys.h"
#include "viewer/ui/paint.h"

/* What the cursor is on. */
struct selection {
    uint32_t function; /* zero for none */
    uint64_t self, total;
};

struct view {
    const char *name;
    unsigned own_keys; /* ACTION_BITs that the key bar offers only here */
    size_t state_size; /* its state starts as zeros */
    void (*deinit)(void *state);
    struct selection (*draw)(void *state, struct study *study, struct area area);
    void (*act)(void *state, struct study *study, struct area area, enum action action);
    /* Zooms in on a function chosen in another view. May be NULL. */
    void (*reveal)(void *state, struct study *study, uint32_t function);
};

extern const struct view top_view, flame_view;

/* The first row to show, moved from `first` as little as keeps `row` among `rows` of `count`. */
static inline int scroll_to(int first, int row, int rows, int count)
{
    first = first < count - rows ? first : count - rows;
    first = first > row - rows + 1 ? first : row - rows + 1;
    first = first < row ? first : row;
    return first > 0 ? first : 0;
}
