#include "viewer/analysis/filter.h"

#include "common/text.h"

void filter_deinit(struct filter *filter)
{
    array_deinit(&filter->ranges);
}

int filter_parse(struct filter *filter, enum filter_key key, const char *list, struct error *error)
{
    AUTO_FREE char *copy = alloc_string(list);
    for (char *rest = copy; rest;) {
        char *upper = strsep(&rest, ","), *lower = strsep(&upper, "-");
        uint64_t first, last;
        if (text_parse_number(lower, 0, INT32_MAX, &first, error) < 0 ||
            text_parse_number(upper ? upper : lower, first, INT32_MAX, &last, error) < 0)
            return error_set(error, "'%s' is not a list of numbers; write it like 3 or 0,4-7",
                             list);
        array_push(&filter->ranges, (struct filter_range){key, (int64_t)first, (int64_t)last});
    }
    return 0;
}

int64_t filter_value(const struct profile *profile, uint32_t thread_id, enum filter_key key)
{
    const struct profile_thread *thread = &profile->threads.items[thread_id];
    const struct profile_process *process = &profile->processes.items[thread->process];
    return key == FILTER_RANK  ? (int64_t)process->rank
           : key == FILTER_PID ? process->pid
                               : thread->tid;
}

bool filter_has(const struct filter *filter, enum filter_key key)
{
    array_each (range, &filter->ranges)
        if (range->key == key)
            return true;
    return false;
}

bool filter_passes(const struct filter *filter, const struct profile *profile, uint32_t thread)
{
    unsigned asked = 0, met = 0;
    array_each (range, &filter->ranges) {
        int64_t value = filter_value(profile, thread, range->key);
        asked |= 1u << range->key;
        met |= (unsigned)(range->first <= value && value <= range->last) << range->key;
    }
    return asked == met;
}

void filter_describe(const struct filter *filter, struct buffer *out)
{
    static const char *const nouns[] = {"thread", "process", "rank"};
    array_each (range, &filter->ranges) {
        bool is_first = range == filter->ranges.items;
        if (is_first || range[-1].key != range->key)
            buffer_printf(out, "%s%s %ld", is_first ? "" : " and ", nouns[range->key],
                          range->first);
        else
            buffer_printf(out, ",%ld", range->first);
        if (range->last != range->first)
            buffer_printf(out, "-%ld", range->last);
    }
}
