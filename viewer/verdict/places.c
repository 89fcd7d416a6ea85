#include "viewer/verdict/places.h"

void places_deinit(struct places *places)
{
    array_each (place, &places->all)
        array_deinit(&place->ranks);
    array_deinit(&places->all);
    idmap_deinit(&places->ids);
}

uint64_t thread_silence(const struct analysis *analysis, uint32_t thread)
{
    uint64_t lag = sub_sat(analysis_covered(analysis).to, thread_covered(analysis, thread).to);
    bool has_ended = analysis->snapshot.threads.items[thread].activity.state == RING_THREAD_GONE;
    return lag >= SILENT_FROM && !has_ended ? lag : 0;
}

static uint64_t key_of(struct analysis *analysis, const struct thread_summary *where,
                       bool is_silent)
{
    bool has_ended = where->activity.state == RING_THREAD_GONE;
    uint64_t key = hash_mix(0, has_ended << 1 | is_silent);
    if (has_ended || !where->node)
        return key;
    struct stack_classifier *classifier = analysis_classifier(analysis);
    uint32_t frame = stack_place(classifier, where->node),
             call = stack_classify(classifier, where->node).call_frame;
    key = hash_mix(key, key_of_pair(names_function_of(analysis->names, frame),
                                    names_line(analysis->names, frame)));
    return hash_mix(key, names_function_of(analysis->names, call));
}

void places_add(struct places *places, struct analysis *analysis, uint32_t thread, uint64_t age)
{
    const struct thread_summary *where = &analysis->snapshot.threads.items[thread];
    bool is_silent = thread_silence(analysis, thread);
    uint64_t key = key_of(analysis, where, is_silent);
    if (!idmap_get(&places->ids, key)) {
        array_push(&places->all, (struct place){thread, *where, .is_silent = is_silent});
        places->all.items[places->all.count - 1].where.age = age;
        idmap_put(&places->ids, key, places->all.count);
    }
    struct place *place = array_reach(&places->all, idmap_get(&places->ids, key) - 1);
    array_push(&place->ranks, analysis->feed->profile.threads.items[thread].process);
    place->is_mixed |= activity_key(where->activity) != activity_key(place->where.activity);
    place->where.age = min_u64(place->where.age, age);
    place->where.is_older &= where->is_older;
}

const struct place *places_largest(const struct places *places)
{
    const struct place *largest = NULL;
    array_each (place, &places->all)
        largest = !largest || place->ranks.count > largest->ranks.count ? place : largest;
    return largest;
}

/* Negative unless it is a rank's main thread. */
static int32_t rank_led_by(const struct profile *profile, uint32_t thread)
{
    const struct profile_process *process = profile_process_of(profile, thread);
    return process->role == RING_ROLE_RANK && thread_is_main(profile, thread) ? process->rank : -1;
}

struct silent_ranks silent_ranks_of(const struct analysis *analysis)
{
    const struct profile *profile = &analysis->feed->profile;
    struct idmap heard = {0};
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++)
        if (rank_led_by(profile, thread) >= 0 && !thread_silence(analysis, thread))
            idmap_put(&heard, rank_led_by(profile, thread), thread);
    struct silent_ranks silent = {.silence = UINT64_MAX};
    for (uint32_t thread = 1; thread < analysis->snapshot.threads.count; thread++) {
        int32_t rank = rank_led_by(profile, thread);
        if (rank < 0 || idmap_get(&heard, rank) ||
            !filter_passes(&analysis->query.filter, profile, thread))
            continue;
        silent.silence = min_u64(silent.silence, thread_silence(analysis, thread));
        array_push(&silent.ranks, profile->threads.items[thread].process);
    }
    idmap_deinit(&heard);
    return silent;
}

void silent_ranks_add_text(const struct analysis *analysis, struct buffer *out)
{
    struct silent_ranks silent = silent_ranks_of(analysis);
    if (silent.ranks.count) {
        buffer_printf(out, "%sNo data from ", out->size ? " " : "");
        process_set_add_text(&silent.ranks, &analysis->feed->profile, ANY_WIDTH, out);
        buffer_printf(out, " for the last %s.", text_duration(silent.silence).text);
    }
    array_deinit(&silent.ranks);
}

void missing_ranks_add_text(const struct analysis *analysis, struct buffer *out)
{
    struct rank_ranges missing = ranks_missing(&analysis->feed->profile);
    if (missing.count) {
        buffer_printf(out, "%sNo data from ", out->size ? " " : "");
        rank_ranges_add_text(&missing, out);
        buffer_add_string(out, ".");
    }
    array_deinit(&missing);
}

bool absences_add_text(const struct analysis *analysis, struct buffer *out)
{
    size_t before = out->size;
    silent_ranks_add_text(analysis, out);
    missing_ranks_add_text(analysis, out);
    return out->size > before;
}
