/* What surrounds a view: the header with its tabs, and the footer with the selection and the key
 * bar. Zero-initialise one to start. */
#pragma once

#include "viewer/ui/view.h"

/* Where a click stands for a key. */
struct hotspot {
    int row, left, right, key;
};

struct frame {
    size_t view;
    bool is_paused;
    struct buffer notice; /* shown until the next key */
    ARRAY(struct hotspot) hotspots;
};

void frame_deinit(struct frame *frame);

/* What is left for the view. `warning` may be NULL. */
struct area frame_inside(const char *warning);
void frame_draw(struct frame *frame, struct stage *stage, const char *warning);
/* Zero if there is none. */
int frame_key_at(const struct frame *frame, struct input click);
