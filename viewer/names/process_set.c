#include "viewer/names/process_set.h"

#include "common/text.h"
#include "viewer/names/labels.h"

#define RANGES_NAMED_MAX 4

static const struct profile_process *member(const struct process_set *set,
                                            const struct profile *profile, size_t index)
{
    return &profile->processes.items[set->items[index]];
}

bool process_set_has_ranks(const struct process_set *set, const struct profile *profile)
{
    for (size_t i = 0; i < set->count; i++)
        if (member(set, profile, i)->rank < 0)
            return false;
    return set->count;
}

bool process_set_is_singular(const struct process_set *set, const struct profile *profile)
{
    bool is_singular = set->count == 1 || process_set_has_ranks(set, profile);
    for (size_t i = 1; is_singular && i < set->count; i++)
        is_singular = member(set, profile, i)->rank == member(set, profile, 0)->rank;
    return is_singular;
}

uint32_t process_set_host(const struct process_set *set, const struct profile *profile)
{
    for (size_t i = 1; i < set->count; i++)
        if (member(set, profile, i)->host != member(set, profile, 0)->host)
            return 0;
    return set->count ? member(set, profile, 0)->host : 0;
}

static int by_first(const void *left, const void *right)
{
    return COMPARE(((const struct rank_range *)left)->first,
                   ((const struct rank_range *)right)->first);
}

/* Sorts ranges of one rank each, and joins those that touch. */
static void join(struct rank_ranges *ranges)
{
    array_sort(ranges, by_first);
    size_t kept = 0;
    array_each (range, ranges) {
        if (kept && range->first - 1 <= ranges->items[kept - 1].last)
            ranges->items[kept - 1].last = range->last;
        else
            ranges->items[kept++] = *range;
    }
    ranges->count = kept;
}

static uint64_t ranks_from(const struct rank_ranges *ranges, size_t first)
{
    uint64_t count = 0;
    for (size_t i = first; i < ranges->count; i++)
        count += (uint64_t)ranges->items[i].last - ranges->items[i].first + 1;
    return count;
}

void rank_ranges_add_text(const struct rank_ranges *ranges, struct buffer *out)
{
    buffer_add_string(out, ranks_from(ranges, 0) == 1 ? "rank" : "ranks");
    for (size_t i = 0; i < ranges->count && i < RANGES_NAMED_MAX; i++) {
        buffer_printf(out, "%s %d", i ? "," : "", ranges->items[i].first);
        if (ranges->items[i].last != ranges->items[i].first)
            buffer_printf(out, "-%d", ranges->items[i].last);
    }
    if (ranges->count > RANGES_NAMED_MAX)
        buffer_printf(out, " and %s more", text_count(ranks_from(ranges, RANGES_NAMED_MAX)).text);
}

bool process_set_add_text(const struct process_set *set, const struct profile *profile, int width,
                          struct buffer *out)
{
    AUTO_ARRAY struct rank_ranges ranges = {0};
    bool has_ranks = process_set_has_ranks(set, profile);
    for (size_t i = 0; has_ranks && i < set->count; i++) {
        int32_t rank = member(set, profile, i)->rank;
        array_push(&ranges, (struct rank_range){rank, rank});
    }
    join(&ranges);
    uint64_t count = ranks_from(&ranges, 0);
    bool is_brief_rank =
        set->count == 1 && width != ANY_WIDTH && member(set, profile, 0)->role == RING_ROLE_RANK;
    AUTO_BUFFER struct buffer text = {0};
    if (has_ranks) {
        rank_ranges_add_text(&ranges, &text);
    } else if (is_brief_rank) {
        buffer_printf(&text, "rank ? (%u)", member(set, profile, 0)->pid);
    } else if (set->count == 1) {
        AUTO_FREE char *label = label_of_process(profile, set->items[0]);
        buffer_add_string(&text, label);
    } else {
        buffer_printf(&text, "%s processes", text_count(set->count).text);
    }
    size_t without_host = text.size;
    if (process_set_host(set, profile) && (has_ranks || is_brief_rank || set->count > 1))
        label_add_host(profile, set->items[0], &text);
    bool fits = text_width(buffer_text(&text)) <= width;
    if (!fits)
        buffer_truncate(&text, without_host);
    if (count > 1 && text_width(buffer_text(&text)) > width)
        buffer_printf(out, "%s ranks", text_count(count).text);
    else
        buffer_add_string(out, buffer_text(&text));
    return fits;
}

struct rank_ranges ranks_missing(const struct profile *profile)
{
    AUTO_ARRAY struct rank_ranges present = {0};
    struct rank_ranges missing = {0};
    uint32_t count = 0;
    bool has_unknown = false;
    for (size_t id = 1; id < profile->processes.count; id++) {
        const struct profile_process *process = &profile->processes.items[id];
        if (process->rank >= 0)
            array_push(&present, (struct rank_range){process->rank, process->rank});
        if (process->role == RING_ROLE_RANK) {
            has_unknown |= process->rank < 0;
            count = process->rank_count; /* the latest, since an elastic job can shrink */
        }
    }
    present.count = has_unknown ? 0 : present.count;
    join(&present);
    array_each (range, &present)
        if (range->first)
            array_push(&missing,
                       (struct rank_range){range == present.items ? 0 : range[-1].last + 1,
                                           range->first - 1});
    int64_t next = present.count ? present.items[present.count - 1].last + INT64_C(1) : INT64_MAX;
    if (next < count && count <= INT32_MAX)
        array_push(&missing, (struct rank_range){(int32_t)next, (int32_t)count - 1});
    return missing;
}
