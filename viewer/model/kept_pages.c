#include "viewer/model/kept_pages.h"

#include <string.h>

void kept_pages_add(struct kept_pages_log *log, struct kept_pages entry)
{
    if (log->entries.count == KEPT_PAGES_MAX) {
        size_t half = log->entries.count = KEPT_PAGES_MAX / 2;
        memcpy(log->entries.items, log->entries.items + half, half * sizeof(entry));
        log->dropped += half;
    }
    array_push(&log->entries, entry);
}

void kept_pages_renumber(struct kept_pages_log *log, const struct renumbering *new)
{
    array_each (entry, &log->entries) {
        entry->thread = new->threads[entry->thread];
        entry->node = new->nodes[entry->node];
    }
}
