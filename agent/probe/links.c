#include "agent/probe/links.h"

bool links_open(struct links *links, struct link_holder *holder, enum site_kind kind, pid_t pid,
                int file, const struct probe_site *sites, size_t count)
{
    size_t each = holder->programs->has_multi_links ? count : 1;
    for (size_t first = 0; first < count; first += each) {
        int number = link_holder_open(holder, kind, pid, file, sites + first, each);
        if (number < 0)
            return false;
        array_push(&links->open, (struct link){number, sites[first].cookie.function});
    }
    return true;
}

void links_move(struct links *to, struct links *from)
{
    array_each (link, &from->open)
        array_push(&to->open, *link);
    array_deinit(&from->open);
}

void links_close(struct links *links, struct link_holder *holder)
{
    array_each (link, &links->open)
        link_holder_close(holder, link->number);
    array_deinit(&links->open);
}
