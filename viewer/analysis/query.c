#include "viewer/analysis/query.h"

const struct mode modes[] = {
    [MODE_WALL] = {"wall", "wall time"},
    [MODE_CPU] = {"cpu", "CPU time"},
};

const struct choices mode_choices = CHOICES("mode", modes);

void query_assign(struct query *query, const struct query *from)
{
    struct query copy = *from;
    copy.grep = from->grep ? alloc_string(from->grep) : NULL;
    copy.filter = (struct filter){0};
    array_append(&copy.filter.ranges, &from->filter.ranges);
    query_deinit(query);
    *query = copy;
}

void query_deinit(struct query *query)
{
    array_deinit(&query->filter.ranges);
    free(query->grep);
}
