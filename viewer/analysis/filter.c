#include "viewer/analysis/filter.h"

#include "common/cli.h"
#include "common/text.h"
#include "common/text_parse.h"
#include "viewer/analysis/host_list.h"

struct filter_addition {
    struct filter *filter;
    enum filter_key key;
};

static int add_range(void *context, const char *item, struct error *error)
{
    const struct filter_addition *addition = context;
    AUTO_FREE char *copy = alloc_string(item);
    char *upper = copy, *lower = strsep(&upper, "-");
    uint64_t first, last;
    if (text_parse_number(lower, 0, INT32_MAX, &first, error) < 0 ||
        text_parse_number(upper ? upper : lower, first, INT32_MAX, &last, error) < 0)
        return -1;
    array_push(&addition->filter->ranges,
               (struct filter_range){addition->key, (int64_t)first, (int64_t)last, NULL});
    return 0;
}

int filter_parse(struct filter *filter, enum filter_key key, const char *list, struct error *error)
{
    if (cli_each_item(list, add_range, &(struct filter_addition){filter, key}, error) < 0)
        return error_set(error, "'%s' is not a list of numbers; write it like 3 or 0,4-7", list);
    return 0;
}

int filter_parse_hosts(struct filter *filter, const char *list, struct error *error)
{
    if (!host_list_is_sound(list))
        return error_set(error, "'%s' is not a list of hosts; write it like gpu7 or node[01-04,9]",
                         list);
    array_push(&filter->ranges, (struct filter_range){FILTER_HOST, .hosts = list});
    return 0;
}

static struct filter_subject subject_of(const struct profile *profile, uint32_t thread)
{
    const struct profile_process *process = profile_process_of(profile, thread);
    return (struct filter_subject){profile_text(profile, profile_run_of(profile, thread)->host),
                                   process->rank, process->pid, profile->threads.items[thread].tid};
}

/* Not for hosts. */
static int64_t filter_value(struct filter_subject subject, enum filter_key key)
{
    return key == FILTER_RANK  ? (int64_t)subject.rank
           : key == FILTER_PID ? subject.pid
                               : subject.tid;
}

void filter_focus(struct filter *filter, const struct profile *profile, uint32_t thread,
                  enum filter_key key)
{
    filter->ranges.count = 0;
    if (!thread || key >= FILTER_KEYS)
        return;
    struct filter_subject subject = subject_of(profile, thread);
    int64_t value = key == FILTER_HOST ? -1 : filter_value(subject, key);
    if (value >= 0)
        array_push(&filter->ranges, (struct filter_range){key, value, value, NULL});
    /* Only a rank has its number to itself among the hosts. */
    if (profile_has_hosts(profile) && (key != FILTER_RANK || value < 0))
        array_push(&filter->ranges, (struct filter_range){FILTER_HOST, .hosts = subject.host});
}

bool filter_has(const struct filter *filter, enum filter_key key)
{
    array_each (range, &filter->ranges)
        if (range->key == key)
            return true;
    return false;
}

bool filter_admits(const struct filter *filter, struct filter_subject subject)
{
    unsigned asked = 0, met = 0;
    array_each (range, &filter->ranges) {
        int64_t value = range->hosts ? 0 : filter_value(subject, range->key);
        bool is_met = range->hosts ? host_list_has(range->hosts, subject.host)
                                   : range->first <= value && value <= range->last;
        asked |= 1u << range->key;
        met |= (unsigned)is_met << range->key;
    }
    return asked == met;
}

bool filter_passes(const struct filter *filter, const struct profile *profile, uint32_t thread)
{
    return !filter->ranges.count || filter_admits(filter, subject_of(profile, thread));
}

void filter_describe(const struct filter *filter, struct buffer *out)
{
    static const char *const nouns[] = {"thread", "process", "rank", "host"};
    array_each (range, &filter->ranges) {
        bool is_first = range == filter->ranges.items;
        if (is_first || range[-1].key != range->key)
            buffer_printf(out, "%s%s ", is_first ? "" : " and ", nouns[range->key]);
        else
            buffer_add_string(out, ",");
        if (range->hosts)
            text_add_clean(out, span_of_string(range->hosts));
        else
            buffer_printf(out, "%ld", range->first);
        if (range->last != range->first)
            buffer_printf(out, "-%ld", range->last);
    }
}
