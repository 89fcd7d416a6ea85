/* A view of the screen. Each is one entry of the table in view.c, and keeps its own state. */
#pragma once

#include "viewer/analysis/search.h"
#include "viewer/verdict/training.h"
#include "viewer/views/arrangement.h"
#include "viewer/views/weights_text.h"
#include "viewer/widgets/keys.h"
#include "viewer/widgets/paint.h"
#include "viewer/widgets/terminal.h"

/* What the cursor is on. Zeros stand for none. */
struct selection {
    uint32_t function, frame, thread;
    bool is_process; /* the thread stands for its process */
    struct weights weights;
};

/* What a view works with. */
struct stage {
    struct analysis *analysis;
    struct arrangement arrangement;
    struct search search;
    struct training training; /* which the verdict's views share */
    struct area area;
    bool shows_detail; /* and so has little room for panes of a view's own */

    /* Set by drawing. */
    struct selection selection;
    struct buffer title, facts; /* for the footer, in place of the selection's own */
    struct buffer aside;        /* for the footer's right end */
};

#define BAR_ACTIONS_MAX 8

struct view {
    const char *name;
    enum action bar[BAR_ACTIONS_MAX]; /* what the key bar offers here, most useful first */
    bool shows_functions;             /* and so needs counted time, and can be compared */
    size_t state_size;                /* its state starts as zeros */
    void (*deinit)(void *state);
    void (*draw)(void *state, struct stage *stage);
    /* Gets each action first, and returns whether it has dealt with it. */
    bool (*act)(void *state, struct stage *stage, enum action action);
    /* Returns what the click amounts to, if more than it has done itself. */
    enum action (*click)(void *state, struct stage *stage, struct input click);
    /* Goes to the search's next match or the one before; for zero, to the first. */
    void (*find)(void *state, struct stage *stage, int direction);
    /* Zooms in on a function chosen in another view, or out for zero. May be NULL. */
    void (*reveal)(void *state, struct stage *stage, uint32_t function);
};

extern const struct view top_view, tree_view, flame_view, timeline_view, threads_view, stacks_view,
    cuda_view, health_view, overview_view, phases_view, ops_view, modules_view, ranks_view;

extern const struct view *const views[];
extern const size_t view_count;

/* The key that picks a view. Where several share one, it goes from each to the next. */
int view_digit(size_t index);

/* In the middle of an area that has nothing else to show. */
void view_say(struct area area, const char *text);
/* A row's numbers. Returns the column after them. */
int view_paint_weights(int row, const struct weights *weights, const struct analysis *analysis,
                       enum weights_columns columns, bool is_selected);
/* The call of the search's next match, or the root if it has none. `*index` keeps the place. */
uint32_t view_next_match(const struct search *search, size_t *index, int direction);
