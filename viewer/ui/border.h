/* What surrounds a view: the header with its tabs, and the footer with the selection and the key
 * bar. Zero-initialise one and its tabs to start. */
#pragma once

#include "viewer/ui/tabs.h"

/* Where a click stands for a key. */
struct hotspot {
    int row, left, right, key;
};

struct border {
    struct tabs tabs;
    bool is_paused;
    struct buffer notice; /* shown until the next key */
    ARRAY(struct hotspot) hotspots;
};

void border_deinit(struct border *border);

/* What is left for the view. `warning` may be NULL. */
struct area border_inside(const char *warning);
void border_draw(struct border *border, struct view_context *context, const char *warning);
/* Zero if there is none. */
int border_key_at(const struct border *border, struct input click);
