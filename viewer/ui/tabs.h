/* The views on the screen, in the order of their keys, each with its state. */
#pragma once

#include "viewer/views/view.h"

struct tab {
    const struct view *view;
    const struct view_screen *screen;
    void *state;
};

struct tabs {
    ARRAY(struct tab) all;
    size_t current;
};

void tabs_init(struct tabs *tabs, const struct view *first_shown);
void tabs_deinit(struct tabs *tabs);

/* Does ACTION_NEXT_VIEW, ACTION_PREVIOUS_VIEW, or ACTION_PICK_VIEW by that key. */
void tabs_switch(struct tabs *tabs, enum action action, int key);
/* Returns the current tab, up to date and so ready for a call of its screen's functions. */
const struct tab *tabs_update(struct tabs *tabs, struct view_context *context);

static inline const struct view *tab_view(const struct tabs *tabs, size_t index)
{
    return tabs->all.items[index].view;
}
