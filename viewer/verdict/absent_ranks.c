#include "viewer/verdict/absent_ranks.h"

/* A source that is less behind than this is merely late, as those on a shared file system are. */
#define SILENT_FROM (5 * SECOND)

uint64_t thread_silence(const struct analysis *analysis, uint32_t thread)
{
    uint64_t lag = sub_sat(analysis_covered(analysis).to, thread_covered(analysis, thread).to);
    bool has_ended = analysis->snapshot.threads.items[thread].activity.state == RING_THREAD_GONE;
    return lag >= SILENT_FROM && !has_ended ? lag : 0;
}

/* Negative unless it is a rank's main thread. */
static int32_t rank_led_by(const struct profile *profile, uint32_t thread)
{
    const struct profile_process *process = profile_process_of(profile, thread);
    return process->role == RING_ROLE_RANK && thread_is_main(profile, thread) ? process->rank : -1;
}

struct absent_ranks absent_ranks_of(const struct analysis *analysis)
{
    const struct profile *profile = &analysis->feed->profile;
    AUTO_IDMAP struct idmap heard = {0};
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++)
        if (rank_led_by(profile, thread) >= 0 && !thread_silence(analysis, thread))
            idmap_put(&heard, rank_led_by(profile, thread), thread);
    struct absent_ranks absent = {.silence = UINT64_MAX, .missing = ranks_missing(profile)};
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++) {
        int32_t rank = rank_led_by(profile, thread);
        if (rank < 0 || idmap_get(&heard, rank) ||
            !filter_passes(&analysis->query.filter, profile, thread))
            continue;
        absent.silence = min_u64(absent.silence, thread_silence(analysis, thread));
        array_push(&absent.silent, profile->threads.items[thread].process);
    }
    return absent;
}

void absent_ranks_deinit(struct absent_ranks *absent)
{
    array_deinit(&absent->silent);
    array_deinit(&absent->missing);
}
