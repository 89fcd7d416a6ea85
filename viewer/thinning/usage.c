#include "viewer/thinning/usage.h"

#define RANKED_MAX 8192 /* random entries from which a table's ranking is estimated */

/* For each so many bytes, one of the latest entries stays, and one of the heaviest. */
#define BYTES_PER_FUNCTION 2048
#define BYTES_PER_NODE 1024
#define BYTES_PER_TALLY 4096
#define BYTES_PER_THREAD 32768

static const struct usage pinned = {.is_used = true, .is_pinned = true};

static void add_usage(struct usage *sum, struct usage part)
{
    sum->last = max_u64(sum->last, part.last);
    sum->share += part.share;
    sum->is_used |= part.is_used;
    sum->is_pinned |= part.is_pinned;
}

/* Samples and waits are weighed apart, or many idle threads would make all work look light. */
static void add_stacks(struct profile_usage *all, const struct profile *profile)
{
    AUTO_FREE uint64_t *last = alloc_zeroed(profile->stacks.count * sizeof(*last));
    array_each (thread, &profile->history.threads)
        for (size_t kind = 0; kind < TRACK_KINDS; kind++)
            array_each (event, &thread->tracks[kind].events)
                last[event->stack] = max_u64(last[event->stack], event->end);
    uint64_t totals[2] = {0};
    array_each (stack, &profile->stacks)
        totals[stack->activity.state == RING_THREAD_RUNNING] += stack->weight;
    array_each (stack, &profile->stacks) {
        uint64_t total = totals[stack->activity.state == RING_THREAD_RUNNING];
        struct usage usage = {last[stack - profile->stacks.items],
                              (float)share_of(stack->weight, total), .is_used = true};
        add_usage(&all->nodes[stack->node], usage);
        add_usage(&all->threads[stack->thread], usage);
    }
}

static void add_calls(struct profile_usage *all, const struct profile *profile)
{
    array_each (entry, &profile->history.call_log.entries)
        if (entry->kind == ENTRY_TALLY)
            add_usage(&all->tallies[entry->index], (struct usage){.last = entry->time});
    struct call_amounts sum = {0};
    array_each (tally, &profile->calls.tallies)
        call_amounts_add(&sum, &tally->amounts);
    array_each (tally, &profile->calls.tallies) {
        struct usage *usage = &all->tallies[tally - profile->calls.tallies.items];
        usage->is_used = true;
        usage->share = (float)(share_of(tally->amounts.calls, sum.calls) +
                               share_of(tally->amounts.time, sum.time));
        add_usage(&all->nodes[tally->site.node], *usage);
        add_usage(&all->threads[tally->site.thread], *usage);
    }
}

/* A thread in an open wait may be the one that has hung the job, however long ago. */
static void add_threads(struct profile_usage *all, const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        bool is_rank = profile->processes.items[thread->process].role == RING_ROLE_RANK &&
                       thread_is_main(profile, id);
        struct usage *usage = &all->threads[id];
        add_usage(usage, (struct usage){.last = max_u64(thread->first_time, thread->status.time),
                                        .is_used = true,
                                        .is_pinned = is_rank || thread->status.is_open ||
                                                     id_set_has(&all->pins->threads, id)});
        struct usage place = {usage->last, .is_used = true, .is_pinned = thread->status.is_open};
        if (thread->status.activity.state == RING_THREAD_GONE)
            continue;
        add_usage(&all->nodes[thread->status.node], place);
        add_usage(&all->nodes[thread->last_node], place);
    }
}

static void add_kept_pages(struct profile_usage *all, const struct profile *profile)
{
    array_each (entry, &profile->kept_pages.entries) {
        struct usage usage = {entry->time,
                              (float)share_of(entry->in_blocks + entry->in_copies, entry->total),
                              .is_used = true};
        usage.is_pinned = usage.share >= 0.1; /* or a caller's line could be named for it */
        add_usage(&all->nodes[entry->node], usage);
    }
}

static void add_functions(struct profile_usage *all, const struct profile *profile)
{
    add_usage(&all->nodes[profile->unknown_node], pinned);
    for (uint32_t id = profile->nodes.count - 1; id; id--) {
        const struct profile_node *node = &profile->nodes.items[id];
        if (id_set_has(&all->pins->nodes, id))
            add_usage(&all->nodes[id], pinned);
        add_usage(&all->nodes[node->parent], all->nodes[id]);
        add_usage(&all->functions[profile->frames.items[node->frame].function], all->nodes[id]);
    }
}

static int latest_first(const void *left, const void *right)
{
    return COMPARE(((const struct usage *)right)->last, ((const struct usage *)left)->last);
}

static int heaviest_first(const void *left, const void *right)
{
    return COMPARE(((const struct usage *)right)->share, ((const struct usage *)left)->share);
}

/* About `quota` of the latest stay, and as many of the heaviest. */
static void choose(struct usage *usages, size_t count, size_t quota)
{
    size_t ranked = min_u64(count, RANKED_MAX), used = 0;
    AUTO_FREE struct usage *ranking = alloc_zeroed(ranked * sizeof(*ranking));
    for (size_t i = 0; i < ranked; i++)
        ranking[i] = usages[ranked == count ? i : hash_mix(1, i) % count];
    for (size_t i = 0; i < count; i++)
        used += usages[i].is_used;
    struct usage threshold = {0};
    if (used > quota) {
        qsort(ranking, ranked, sizeof(*ranking), latest_first);
        threshold.last = ranking[quota * ranked / count].last;
        qsort(ranking, ranked, sizeof(*ranking), heaviest_first);
        threshold.share = ranking[quota * ranked / count].share;
    }
    for (struct usage *usage = usages; usage < usages + count; usage++)
        usage->stays = used <= quota || usage->is_pinned || usage->last > threshold.last ||
                       usage->share > threshold.share;
}

void usage_init(struct profile_usage *all, const struct profile *profile, const struct pins *pins,
                size_t bytes)
{
    *all = (struct profile_usage){
        .functions = alloc_zeroed(profile->functions.count * sizeof(struct usage)),
        .nodes = alloc_zeroed(profile->nodes.count * sizeof(struct usage)),
        .tallies = alloc_zeroed(profile->calls.tallies.count * sizeof(struct usage)),
        .threads = alloc_zeroed(profile->threads.count * sizeof(struct usage)),
        .pins = pins,
    };
    add_stacks(all, profile);
    add_calls(all, profile);
    add_threads(all, profile);
    add_kept_pages(all, profile);
    add_functions(all, profile);
    choose(all->functions, profile->functions.count, bytes / BYTES_PER_FUNCTION);
    choose(all->nodes, profile->nodes.count, bytes / BYTES_PER_NODE);
    choose(all->tallies, profile->calls.tallies.count, bytes / BYTES_PER_TALLY);
    choose(all->threads, profile->threads.count, bytes / BYTES_PER_THREAD);
}

void usage_deinit(struct profile_usage *all)
{
    free(all->functions);
    free(all->nodes);
    free(all->tallies);
    free(all->threads);
}
