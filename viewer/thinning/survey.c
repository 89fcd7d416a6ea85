#include "viewer/thinning/survey.h"

#define POLLED_MAX 8192 /* entries from which a table's ranking is estimated */

static const struct usage pinned = {.is_used = true, .is_pinned = true};

static void add_usage(struct usage *sum, struct usage part)
{
    sum->last = max_u64(sum->last, part.last);
    sum->share += part.share;
    sum->is_used |= part.is_used;
    sum->is_pinned |= part.is_pinned;
}

/* Samples and waits are weighed apart, or a thousand idle threads would make all work look light.
 */
static void survey_stacks(struct survey *survey, const struct profile *profile)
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
        add_usage(&survey->nodes[stack->node], usage);
        add_usage(&survey->threads[stack->thread], usage);
    }
}

static void survey_calls(struct survey *survey, const struct profile *profile)
{
    array_each (entry, &profile->history.call_log.entries)
        if (entry->kind == ENTRY_TALLY)
            add_usage(&survey->tallies[entry->index], (struct usage){.last = entry->time});
    struct call_amounts all = {0};
    array_each (tally, &profile->calls.tallies)
        call_amounts_add(&all, &tally->amounts);
    array_each (tally, &profile->calls.tallies) {
        struct usage *usage = &survey->tallies[tally - profile->calls.tallies.items];
        usage->is_used = true;
        usage->share = (float)(share_of(tally->amounts.calls, all.calls) +
                               share_of(tally->amounts.time, all.time));
        add_usage(&survey->nodes[tally->site.node], *usage);
        add_usage(&survey->threads[tally->site.thread], *usage);
    }
}

/* A thread in an open wait may be the one that has hung the job, however long ago. */
static void survey_threads(struct survey *survey, const struct profile *profile)
{
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        bool is_rank = profile->processes.items[thread->process].role == RING_ROLE_RANK &&
                       thread_is_main(profile, id);
        struct usage *usage = &survey->threads[id];
        add_usage(usage, (struct usage){.last = max_u64(thread->first_time, thread->status.time),
                                        .is_used = true,
                                        .is_pinned = is_rank || thread->status.is_open ||
                                                     id_set_has(&survey->pins->threads, id)});
        struct usage place = {usage->last, .is_used = true, .is_pinned = thread->status.is_open};
        if (thread->status.activity.state == RING_THREAD_GONE)
            continue;
        add_usage(&survey->nodes[thread->status.node], place);
        add_usage(&survey->nodes[thread->last_node], place);
    }
}

static void survey_functions(struct survey *survey, const struct profile *profile)
{
    add_usage(&survey->nodes[profile->unknown_node], pinned);
    for (uint32_t id = profile->nodes.count - 1; id; id--) {
        const struct profile_node *node = &profile->nodes.items[id];
        if (id_set_has(&survey->pins->nodes, id))
            add_usage(&survey->nodes[id], pinned);
        add_usage(&survey->nodes[node->parent], survey->nodes[id]);
        add_usage(&survey->functions[profile->frames.items[node->frame].function],
                  survey->nodes[id]);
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

static void choose(struct usage *usages, size_t count, size_t quota)
{
    size_t polled = min_u64(count, POLLED_MAX), used = 0;
    AUTO_FREE struct usage *ranking = alloc_zeroed(polled * sizeof(*ranking));
    for (size_t i = 0; i < polled; i++)
        ranking[i] = usages[polled == count ? i : hash_mix(1, i) % count];
    for (size_t i = 0; i < count; i++)
        used += usages[i].is_used;
    struct usage bar = {0};
    if (used > quota) {
        qsort(ranking, polled, sizeof(*ranking), latest_first);
        bar.last = ranking[quota * polled / count].last;
        qsort(ranking, polled, sizeof(*ranking), heaviest_first);
        bar.share = ranking[quota * polled / count].share;
    }
    for (struct usage *usage = usages; usage < usages + count; usage++)
        usage->stays =
            used <= quota || usage->is_pinned || usage->last > bar.last || usage->share > bar.share;
}

void survey_init(struct survey *survey, const struct profile *profile, const struct pins *pins,
                 struct quotas quotas)
{
    *survey = (struct survey){
        .functions = alloc_zeroed(profile->functions.count * sizeof(struct usage)),
        .nodes = alloc_zeroed(profile->nodes.count * sizeof(struct usage)),
        .tallies = alloc_zeroed(profile->calls.tallies.count * sizeof(struct usage)),
        .threads = alloc_zeroed(profile->threads.count * sizeof(struct usage)),
        .pins = pins,
    };
    survey_stacks(survey, profile);
    survey_calls(survey, profile);
    survey_threads(survey, profile);
    survey_functions(survey, profile);
    choose(survey->functions, profile->functions.count, quotas.functions);
    choose(survey->nodes, profile->nodes.count, quotas.nodes);
    choose(survey->tallies, profile->calls.tallies.count, quotas.tallies);
    choose(survey->threads, profile->threads.count, quotas.threads);
}

void survey_deinit(struct survey *survey)
{
    free(survey->functions);
    free(survey->nodes);
    free(survey->tallies);
    free(survey->threads);
}
