#include "viewer/views/rank_summary.h"

#include "viewer/analysis/thread_list.h"
#include "viewer/verdict/finding_text.h"
#include "viewer/verdict/rank_table.h"

#define SUMMED_UP_FROM 3 /* ranks, on one host */
#define LONG_STAY SECOND

void rank_summary_deinit(struct rank_summary *summary)
{
    rank_locations_deinit(&summary->locations);
    for (size_t i = 0; i < COUNT_OF(summary->absences); i++)
        buffer_deinit(&summary->absences[i]);
}

static bool stands_still(const struct rank_location *location)
{
    return location->where.age >= LONG_STAY &&
           location->where.activity.state != RING_THREAD_RUNNING;
}

static int oddest_first(const void *left, const void *right, void *most)
{
    const struct rank_location *a = left, *b = right;
    int order = COMPARE(a->thread == *(uint32_t *)most, b->thread == *(uint32_t *)most);
    order = order ? order : COMPARE(stands_still(b), stands_still(a));
    order = order ? order : COMPARE(a->ranks.count, b->ranks.count);
    order = order ? order : COMPARE(b->where.age, a->where.age);
    return order ? order : COMPARE(a->thread, b->thread);
}

static int ascending(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void sort_by_location(const struct rank_locations *locations, const struct profile *profile,
                             uint32_t *threads, size_t count)
{
    struct idmap by_rank = {0};
    for (size_t i = 0; i < locations->all.count; i++)
        array_each (process, &locations->all.items[i].ranks)
            idmap_put(&by_rank, profile->processes.items[*process].rank, i + 1);
    AUTO_FREE uint64_t *keys = alloc_zeroed(count * sizeof(*keys));
    AUTO_FREE uint32_t *before = alloc_copy(threads, count * sizeof(*threads));
    /* Threads without a location wrap around to the end. */
    for (size_t i = 0; i < count; i++)
        keys[i] =
            key_of_pair(idmap_get(&by_rank, profile_process_of(profile, threads[i])->rank) - 1, i);
    qsort(keys, count, sizeof(*keys), ascending);
    for (size_t i = 0; i < count; i++)
        threads[i] = before[(uint32_t)keys[i]];
    idmap_deinit(&by_rank);
}

void rank_summary_compute(struct rank_summary *summary, struct analysis *analysis,
                          uint32_t *threads, size_t count)
{
    const struct profile *profile = &analysis->feed->profile;
    rank_summary_deinit(summary);
    size_t ranks = 0;
    for (const uint32_t *thread = threads; thread < threads + count; thread++) {
        const struct thread_summary *where = &analysis->snapshot.threads.items[*thread];
        if (profile_process_of(profile, *thread)->role == RING_ROLE_RANK &&
            thread_is_main(profile, *thread) && !thread_silence(analysis, *thread)) {
            rank_locations_add(&summary->locations, analysis, *thread, where->age);
            ranks++;
        }
    }
    if (ranks < (profile_has_hosts(profile) ? 1 : SUMMED_UP_FROM)) {
        rank_summary_deinit(summary);
        return;
    }
    uint32_t most = rank_locations_largest(&summary->locations)->thread;
    qsort_r(summary->locations.all.items, summary->locations.all.count,
            sizeof(struct rank_location), oddest_first, &most);
    sort_by_location(&summary->locations, profile, threads, count);
    if (profile_has_hosts(profile)) {
        struct absent_ranks absent = absent_ranks_of(analysis);
        silent_ranks_add_text(&absent, profile, &summary->absences[0]);
        missing_ranks_add_text(&absent, &summary->absences[1]);
        absent_ranks_deinit(&absent);
    }
}

/* Without the file and line of a Python function, which are the framework's. */
static void add_call(struct names *names, uint32_t frame, struct buffer *out)
{
    const char *name = names_frame(names, frame), *file = strstr(name, " (");
    buffer_add(out, name, file && names_line(names, frame) ? (size_t)(file - name) : strlen(name));
}

void rank_location_add_text(const struct rank_location *location, struct analysis *analysis,
                            struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    struct stack_classifier *classifier = analysis_classifier(analysis);
    struct stack_class class = stack_classify(classifier, location->where.node);
    bool are_many = !process_set_is_singular(&location->ranks, profile);
    bool waits = class.call_frame && (class.marks & WAITS_FOR_OTHERS.any_marks);
    process_set_add_text(&location->ranks, profile, ANY_WIDTH, out);
    buffer_printf(out, " %s in ", waits ? (are_many ? "wait" : "waits") : are_many ? "are" : "is");
    uint32_t frame = location->where.node ? stack_location(classifier, location->where.node) : 0;
    if (class.call_frame && class.call_frame != frame) {
        add_call(analysis->names, class.call_frame, out);
        buffer_add_string(out, ", at ");
    }
    buffer_add_string(out, frame ? names_frame(analysis->names, frame) : "[unknown]");
    if (!class.call_frame && !location->is_mixed) {
        buffer_add_string(out, ", ");
        thread_add_state(analysis, &location->where, out);
    }
}
