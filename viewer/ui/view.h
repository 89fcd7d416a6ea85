/* A view of the screen. Each is one entry of the table in screen.c, and keeps its own state. */
#pragma once

#include "viewer/analysis/study.h"
#include "viewer/ui/keys.h"
#include "viewer/ui/paint.h"

/* What the cursor is on. */
struct selection {
    uint32_t function, thread; /* zero for none */
    uint64_t self, total;
};

struct view {
    const char *name;
    unsigned own_keys;  /* ACTION_BITs that the key bar offers only here */
    bool shows_threads; /* and so has something to show before any time is counted */
    bool opens_rows;    /* and so takes Enter itself */
    size_t state_size;  /* its state starts as zeros */
    void (*deinit)(void *state);
    struct selection (*draw)(void *state, struct study *study, struct area area);
    /* Returns false for a step back when there is none to take. */
    bool (*act)(void *state, struct study *study, struct area area, enum action action);
    /* Zooms in on a function chosen in another view, or out for zero. May be NULL. */
    void (*reveal)(void *state, struct study *study, uint32_t function);
};

extern const struct view top_view, flame_view, threads_view, stacks_view, cuda_view;

/* Where an action takes the cursor in a list of `count` rows. */
int cursor_after(enum action action, int cursor, int count, struct area area);

/* The first row to show, moved from `first` as little as keeps `row` among `rows` of `count`. */
int scroll_to(int first, int row, int rows, int count);
