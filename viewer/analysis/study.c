#include "viewer/analysis/study.h"

const struct mode modes[] = {
    [MODE_WALL] = {"wall", "wall time"},
    [MODE_CPU] = {"cpu", "CPU time"},
};

const struct choices mode_choices = CHOICES("mode", modes);

int study_init(struct study *study, struct feed *feed, const struct study_choice *choice,
               struct error *error)
{
    bool has_waits = health_of(feed).has_waits;
    *study = (struct study){.feed = feed, .names = names_create(&feed->profile), .choice = *choice};
    study->choice.filter = (struct filter){0};
    array_each (range, &choice->filter.ranges)
        array_push(&study->choice.filter.ranges, *range);
    if (!choice->mode)
        study->choice.mode = &modes[has_waits ? MODE_WALL : MODE_CPU];
    if (choice->mode == &modes[MODE_WALL] && !has_waits)
        return error_set(
            error, "ring %s has no wall time; use --mode cpu, or run profagent without -e cpu",
            feed->label);
    study_refresh(study);
    return 0;
}

void study_deinit(struct study *study)
{
    call_tree_deinit(&study->tree);
    array_deinit(&study->shown);
    snapshot_deinit(&study->snapshot);
    calls_deinit(&study->calls);
    filter_deinit(&study->choice.filter);
    names_destroy(study->names);
}

static struct window window_of(const struct study *study)
{
    const struct health *health = &study->health;
    struct time_choice time = study->choice.time;
    struct window window = {time.from ? health->origin + time.from : 0,
                            time.to ? health->origin + time.to : UINT64_MAX};
    uint64_t end = least_of(window.to, health->known.to);
    if (time.last && time.last < excess_of(end, health->known.from))
        window.from = most_of(window.from, end - time.last);
    /* The feed has read on during a pause. */
    if (study->feed->read_until > health->known.to)
        window.to = end;
    return history_widen(&study->feed->profile.history, window);
}

static void take_window(struct study *study)
{
    const struct profile *profile = &study->feed->profile;
    study->window = window_of(study);
    calls_copy_within(&study->calls, &profile->calls, &profile->history.call_log, study->window);
    snapshot_take(&study->snapshot, profile, study->names, study->health.has_waits, study->window,
                  study->feed->read_until);
    study_reconsider(study);
}

void study_refresh(struct study *study)
{
    struct health before = study->health;
    study->health = health_of(study->feed);
    if (!study->revision || before.bytes_written != study->health.bytes_written ||
        before.elapsed != study->health.elapsed)
        take_window(study);
}

void study_set_time(struct study *study, struct time_choice time)
{
    study->choice.time = time;
    take_window(study);
}

bool study_matches(const struct study *study, uint32_t thread)
{
    return !study->snapshot.threads.items[thread].is_absent &&
           filter_passes(&study->choice.filter, &study->feed->profile, thread);
}

bool study_folds(const struct study *study, uint32_t thread)
{
    return study->snapshot.threads.items[thread].is_parked && !study->choice.all_threads &&
           !filter_has(&study->choice.filter, FILTER_TID);
}

uint32_t study_shown_node(const struct study *study, uint32_t node, struct activity activity)
{
    const struct profile *profile = &study->feed->profile;
    while (!study->choice.all_frames && activity.state != RING_THREAD_RUNNING &&
           profile->nodes.items[node].parent) {
        const struct profile_frame *frame =
            &profile->frames.items[profile->nodes.items[node].frame];
        if (profile->functions.items[frame->function].kind != RING_FRAME_KERNEL)
            break;
        node = profile->nodes.items[node].parent;
    }
    return node;
}

bool study_shows(struct study *study, struct profile_stack *stack)
{
    /* A parked thread buries nothing in CPU time, so all of that is shown. */
    if (!study_matches(study, stack->thread) ||
        (study->choice.mode == &modes[MODE_WALL] && study_folds(study, stack->thread)))
        return false;
    stack->node = study_shown_node(study, stack->node, stack->activity);
    return true;
}

void study_reconsider(struct study *study)
{
    bool is_wall = study->choice.mode == &modes[MODE_WALL];
    study->revision++;
    study->total = study->shown.count = study->matching_threads = study->folded_threads = 0;
    for (uint32_t thread = 1; thread < study->snapshot.threads.count; thread++) {
        study->matching_threads += study_matches(study, thread);
        study->folded_threads += study_matches(study, thread) && study_folds(study, thread);
    }
    const struct snapshot *snapshot = &study->snapshot;
    for (size_t i = 0; i < (is_wall ? snapshot->stacks.count : snapshot->samples.count); i++) {
        struct profile_stack stack =
            is_wall ? snapshot->stacks.items[i] : snapshot->samples.items[i];
        if (!study_shows(study, &stack))
            continue;
        array_push(&study->shown, stack);
        study->total += stack.weight;
    }
    if (!study->tree.profile || study->tree.options.all_frames != study->choice.all_frames) {
        call_tree_deinit(&study->tree);
        call_tree_init(&study->tree, &study->feed->profile, study->names,
                       (struct call_tree_options){.all_frames = study->choice.all_frames});
    }
}

void study_focus(struct study *study, enum filter_key key, uint32_t thread)
{
    int64_t value =
        thread && key < FILTER_KEYS ? filter_value(&study->feed->profile, thread, key) : -1;
    study->choice.filter.ranges.count = 0;
    if (value >= 0)
        array_push(&study->choice.filter.ranges, (struct filter_range){key, value, value});
    study_reconsider(study);
}

const struct call_tree *study_tree(struct study *study)
{
    if (study->tree_revision != study->revision)
        call_tree_weigh(&study->tree, study->shown.items, study->shown.count);
    study->tree_revision = study->revision;
    return &study->tree;
}

void study_add_scope(const struct study *study, struct buffer *out)
{
    buffer_add_string(out, study->choice.mode->title);
    if (study->choice.filter.ranges.count) {
        buffer_add_string(out, " of ");
        filter_describe(&study->choice.filter, out);
    }
    if (study->choice.all_frames)
        buffer_add_string(out, ", all frames");
    if (study->folded_threads && study->choice.mode == &modes[MODE_WALL])
        buffer_printf(out, ", %s parked thread%s folded", text_count(study->folded_threads).text,
                      study->folded_threads == 1 ? "" : "s");
}

const char *study_why_empty(const struct study *study)
{
    if (study->choice.filter.ranges.count && !study->matching_threads)
        return "No thread matches the filter.";
    if (study->choice.mode == &modes[MODE_CPU] && study->matching_threads)
        return "No CPU time: these threads have only waited.";
    if (ring_state_has_ended(study->health.state))
        return "No samples were taken.";
    return study->health.has_waits ? "No samples yet."
                                   : "No samples yet: the job has not been seen on a CPU.";
}

char *study_warning(const struct study *study)
{
    const struct profile *profile = &study->feed->profile;
    const char *missing = names_missing_file(study->names);
    if (study->health.is_damaged)
        return alloc_printf("ring %s is damaged; this is only what could be read of it",
                            study->feed->label);
    if (study->health.untracked)
        return alloc_printf("%s threads or processes are missing: the agent had no room for them",
                            text_count(study->health.untracked).text);
    if (study->health.missing_waits)
        return alloc_printf(
            "%s waiting threads are missing: the ring is too small for them; raise --ring-size",
            text_count(study->health.missing_waits).text);
    uint32_t problem = 0, problems = 0;
    array_each (process, &profile->processes) {
        problem = problem ? problem : process->problem;
        problems += process->problem != 0;
    }
    if (problem) {
        AUTO_FREE char *text = text_clean(profile->strings.items[problem]);
        return problems == 1
                   ? alloc_string(text)
                   : alloc_printf("%s; and %u more in --print health", text, problems - 1);
    }
    return missing ? alloc_printf(
                         "no names for %s: the file is gone or has changed since the job loaded it",
                         missing)
                   : NULL;
}
