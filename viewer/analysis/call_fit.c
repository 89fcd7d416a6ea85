#include "viewer/analysis/call_fit.h"

#include <ctype.h>

/* By process, since the two kinds of window may meet different threads. Zero for other tallies. */
static uint64_t window_key(const struct profile *profile, const struct call_site *site)
{
    return !site->node && (site->flags & RING_CALL_FROM_WINDOW)
               ? key_of_pair(profile->threads.items[site->thread].process, site->function)
               : 0;
}

static void fit_times_to_counts(struct calls *calls, const struct profile *profile)
{
    AUTO_IDMAP struct idmap ids = {0};
    AUTO_FREE struct call_amounts *sums = alloc_zeroed(calls->tallies.count * sizeof(*sums));
    array_each (tally, &calls->tallies) {
        uint64_t key = window_key(profile, &tally->site);
        if (key)
            call_amounts_add(&sums[idmap_index(&ids, key)], &tally->amounts);
    }
    array_each (tally, &calls->tallies) {
        uint64_t key = window_key(profile, &tally->site);
        const struct call_amounts *sum = key ? &sums[idmap_index(&ids, key)] : NULL;
        if (!sum || !sum->calls)
            continue;
        struct call_amounts *own = &tally->amounts;
        double factor = share_of(sum->calls, sum->timed + sum->untimed);
        own->time = part_of(own->time, factor);
        own->timed = part_of(own->timed, factor);
        own->untimed = factor ? part_of(own->untimed, factor) : own->calls;
        own->errors = part_of(own->errors, factor);
    }
}

/* The driver's calls never overlap in a thread, but a function of the user's may hold others. */
static uint64_t overlap_key(const struct profile *profile, const struct call_site *site)
{
    struct span name = profile->strings.items[site->function];
    bool is_driver = name.size > 2 && memcmp(name.data, "cu", 2) == 0 && isupper(name.data[2]);
    return key_of_pair(site->thread, is_driver ? 0 : site->function);
}

static void fit_times_to_clock(struct calls *calls, const struct profile *profile,
                               struct window covered)
{
    AUTO_IDMAP struct idmap ids = {0};
    AUTO_FREE struct call_amounts *sums = alloc_zeroed(calls->tallies.count * sizeof(*sums));
    array_each (tally, &calls->tallies)
        if (!tally->site.node)
            call_amounts_add(&sums[idmap_index(&ids, overlap_key(profile, &tally->site))],
                             &tally->amounts);
    array_each (tally, &calls->tallies) {
        uint32_t thread = tally->site.thread;
        if (tally->site.node || profile->threads.items[thread].aggregated)
            continue;
        uint64_t time = sums[idmap_index(&ids, overlap_key(profile, &tally->site))].time;
        uint64_t passed =
            window_length(window_overlap(covered, profile_run_of(profile, thread)->known));
        if (time > passed)
            tally->amounts.time = part_of(passed, share_of(tally->amounts.time, time));
    }
}

void calls_fit(struct calls *calls, const struct profile *profile, struct window covered)
{
    fit_times_to_counts(calls, profile);
    fit_times_to_clock(calls, profile, covered);
}
