/* The help screen, made from the key map. Zero-initialise one to start. */
#pragma once

#include "viewer/ui/tabs.h"

struct help {
    bool is_shown;
    int first, count; /* lines */
};

void help_draw(struct help *help, const struct tabs *tabs);
/* Scrolls; any other key closes it. */
void help_act(struct help *help, enum action action);
