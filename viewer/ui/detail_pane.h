/* The selected function in full: its name, library, inlined calls, and source with each line's
 * share. Zero-initialise one to start. */
#pragma once

#include "viewer/analysis/hot_lines.h"
#include "viewer/views/view.h"

struct detail_pane {
    uint32_t function;
    uint64_t revision;
    struct hot_lines hot;
    struct source_text source;
};

void detail_pane_draw(struct detail_pane *pane, struct analysis *analysis,
                      const struct selection *selection, struct area area);
void detail_pane_deinit(struct detail_pane *pane);
