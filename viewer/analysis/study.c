#include "viewer/analysis/study.h"

#include "viewer/analysis/call_fit.h"
#include "viewer/analysis/import.h"

#define RECORDS_LAG (2 * SECOND) /* by then, all of a moment's time has been written */

const struct mode modes[] = {
    [MODE_WALL] = {"wall", "wall time"},
    [MODE_CPU] = {"cpu", "CPU time"},
};

const struct choices mode_choices = CHOICES("mode", modes);

static struct names *names_for(struct feed *feed)
{
    struct names *names = names_create(&feed->profile);
    names_allow_downloads(names);
    return names;
}

int study_init(struct study *study, struct feed *feed, const struct study_choice *choice,
               struct error *error)
{
    bool has_waits = health_of(feed).has_waits;
    *study = (struct study){.feed = feed, .names = names_for(feed), .choice = *choice};
    study->merger = alloc_zeroed(sizeof(*study->merger));
    names_use_chores(study->names, choice->chores);
    study->choice.filter = (struct filter){0};
    array_each (range, &choice->filter.ranges)
        array_push(&study->choice.filter.ranges, *range);
    if (!choice->mode)
        study->choice.mode = &modes[has_waits ? MODE_WALL : MODE_CPU];
    if (choice->mode == &modes[MODE_WALL] && !has_waits)
        return error_set(error,
                         "%s %s has no wall time; use --mode cpu, or run profagent without -e cpu",
                         feed_noun(feed), feed->label);
    if (pattern_set(&study->grep.pattern, choice->grep, false, error) < 0)
        return -1;
    study_refresh(study);
    return 0;
}

static void destroy(struct study *study)
{
    if (study)
        study_deinit(study);
    free(study);
}

static void drop_base(struct study *study)
{
    if (study->base && !study->base->borrows_names && study->choice.chores)
        array_push(&study->retired, study->base);
    else
        destroy(study->base);
    study->base = NULL;
    array_deinit(&study->baseline);
}

static void deinit_trees(struct study *study)
{
    struct weighed_tree *trees[] = {&study->by_function[0], &study->by_function[1],
                                    &study->by_source};
    for (size_t i = 0; i < COUNT_OF(trees); i++) {
        call_tree_deinit(&trees[i]->tree);
        *trees[i] = (struct weighed_tree){0};
    }
}

void study_deinit(struct study *study)
{
    drop_base(study);
    array_each (base, &study->retired)
        destroy(*base);
    array_deinit(&study->retired);
    deinit_trees(study);
    array_deinit(&study->shown);
    array_deinit(&study->matching);
    snapshot_deinit(&study->snapshot);
    stack_reader_deinit(&study->reader);
    calls_deinit(&study->calls);
    grep_deinit(&study->grep);
    filter_deinit(&study->choice.filter);
    if (study->borrows_names)
        return;
    merger_deinit(study->merger);
    free(study->merger);
    names_destroy(study->names);
}

bool study_folds(const struct study *study, uint32_t thread)
{
    return study->snapshot.threads.items[thread].is_parked && !study_keeps_parked(study);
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

static struct weighed_tree *function_tree(struct study *study)
{
    return &study->by_function[study->choice.all_frames];
}

bool study_greps(struct study *study, uint32_t node, struct activity activity)
{
    return !study->grep.pattern.text || grep_matches(&study->grep, &function_tree(study)->tree,
                                                     study_shown_node(study, node, activity));
}

/* A parked thread buries nothing in CPU time, so all of that is shown. */
static bool counts_thread(const struct study *study, uint32_t thread)
{
    return study_matches(study, thread) &&
           (study->choice.mode != &modes[MODE_WALL] || !study_folds(study, thread));
}

bool study_shows(struct study *study, struct profile_stack *stack)
{
    if (!counts_thread(study, stack->thread) || !study_greps(study, stack->node, stack->activity))
        return false;
    stack->node = study_shown_node(study, stack->node, stack->activity);
    return true;
}

static const struct stack_list *stacks_of_mode(const struct study *study)
{
    return study->choice.mode == &modes[MODE_WALL] ? &study->snapshot.stacks
                                                   : &study->snapshot.samples;
}

/* Drops the threads that the pattern leaves nothing of. */
static void grep_threads(struct study *study)
{
    AUTO_FREE bool *has_match = alloc_zeroed(study->matching.count * sizeof(*has_match));
    array_each (stack, stacks_of_mode(study))
        study->total_before_grep += counts_thread(study, stack->thread) ? stack->weight : 0;
    array_each (stack, &study->snapshot.stacks)
        if (study_matches(study, stack->thread) && !has_match[stack->thread])
            has_match[stack->thread] = study_greps(study, stack->node, stack->activity);
    array_each (tally, &study->calls.tallies)
        has_match[tally->site.thread] |= study_greps(study, tally->site.node, (struct activity){0});
    for (uint32_t thread = 0; thread < study->matching.count; thread++)
        study->matching.items[thread] &= has_match[thread];
}

static void choose_threads(struct study *study)
{
    study->matching.count = study->matching_threads = study->folded_threads = 0;
    for (uint32_t thread = 0; thread < study->snapshot.threads.count; thread++)
        array_push(&study->matching,
                   thread && !study->snapshot.threads.items[thread].is_absent &&
                       filter_passes(&study->choice.filter, &study->feed->profile, thread));
    if (study->grep.pattern.text)
        grep_threads(study);
    for (uint32_t thread = 1; thread < study->matching.count; thread++) {
        study->matching_threads += study_matches(study, thread);
        study->folded_threads += study_matches(study, thread) && study_folds(study, thread);
    }
}

static void choose_stacks(struct study *study)
{
    study->revision++;
    study->total = study->total_before_grep = study->shown.count = 0;
    struct call_tree_options options = {.all_frames = study->choice.all_frames};
    if (call_tree_renew(&function_tree(study)->tree, &study->feed->profile, study->names, options))
        grep_forget(&study->grep);
    choose_threads(study);
    array_make_room(&study->shown, stacks_of_mode(study)->count);
    array_each (each, stacks_of_mode(study)) {
        struct profile_stack stack = *each;
        if (study_shows(study, &stack)) {
            study->shown.items[study->shown.count++] = stack;
            study->total += stack.weight;
        }
    }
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

struct snapshot_source study_snapshot_source(const struct study *study)
{
    return (struct snapshot_source){&study->feed->profile, study->names,
                                    study->choice.merges_instructions ? study->merger : NULL,
                                    study->health.has_waits, study->feed->read_until};
}

static void take_window(struct study *study)
{
    const struct profile *profile = &study->feed->profile;
    study->window = window_of(study);
    calls_copy_within(&study->calls, &profile->calls, &profile->history.call_log, study->window);
    calls_fit(&study->calls, profile, study_covered(study));
    struct snapshot_source source = study_snapshot_source(study);
    snapshot_take(&study->snapshot, &source, study->window);
    choose_stacks(study);
}

static void take_baseline(struct study *study)
{
    const struct study *base = study->base;
    study->baseline.count = 0;
    array_each (stack, &base->shown)
        array_push(&study->baseline, *stack);
    if (base->feed != study->feed)
        import_stacks(&study->baseline, &base->feed->profile, base->names, &study->feed->profile,
                      study->names);
    study->functions_at_import = study->feed->profile.functions_added;
    study->revision++;
}

/* Another source stays as it was opened. Its functions may find their match in ours any time. */
static void refresh_baseline(struct study *study)
{
    struct study *base = study->base;
    bool is_growing = base->feed == study->feed &&
                      base->window.to > excess_of(base->health.known.to, RECORDS_LAG);
    if (is_growing)
        study_refresh(base);
    if (is_growing || (base->feed != study->feed &&
                       study->functions_at_import != study->feed->profile.functions_added))
        take_baseline(study);
}

static void take_both_windows(struct study *study)
{
    for (struct study *each = study; each; each = each->base) {
        each->scope_revision++;
        take_window(each);
    }
    if (study->base)
        take_baseline(study);
}

/* Returns whether it had to. */
static bool forget_ids(struct study *study)
{
    if (study->thinnings == study->feed->profile.thinned.count)
        return false;
    study->thinnings = study->feed->profile.thinned.count;
    deinit_trees(study);
    stack_reader_deinit(&study->reader);
    grep_forget(&study->grep);
    merger_deinit(study->merger);
    return true;
}

void study_follow_thinning(struct study *study)
{
    if (!forget_ids(study) || !study->revision)
        return;
    if (study->base)
        forget_ids(study->base);
    take_both_windows(study);
}

void study_refresh(struct study *study)
{
    study_follow_thinning(study);
    struct health before = study->health;
    study->health = health_of(study->feed);
    if (before.has_waits && !study->health.has_waits) { /* a run without them has joined a merge */
        study->choice.mode = &modes[MODE_CPU];
        study_reconsider(study);
    }
    if (study->revision && before.bytes_written == study->health.bytes_written &&
        before.elapsed == study->health.elapsed)
        return;
    study->scope_revision++;
    take_window(study);
    if (study->base)
        refresh_baseline(study);
}

void study_take_names(struct study *study)
{
    bool is_due = study->guesses != names_guesses(study->names) ||
                  (study->base && study->base->guesses != names_guesses(study->base->names));
    if (!is_due || study->generation == names_generation(study->names))
        return;
    for (struct study *each = study; each; each = each->base) {
        each->generation = names_generation(each->names);
        each->guesses = names_guesses(each->names);
        if (each->grep.has_guessed)
            grep_forget(&each->grep);
    }
    take_both_windows(study);
}

void study_merge_instructions(struct study *study, bool merges)
{
    if (study->choice.merges_instructions == merges)
        return;
    for (struct study *each = study; each; each = each->base)
        each->choice.merges_instructions = merges;
    take_both_windows(study);
}

static void copy_pattern(struct study *study, const struct pattern *pattern)
{
    struct error ignored; /* it has been compiled before */
    pattern_set(&study->grep.pattern, pattern->text, pattern->ignores_case, &ignored);
}

/* Hosts, and numbers of processes and threads, mean something only within one run. */
static void pass_choices_on(const struct study *study, struct study *base)
{
    bool is_same_run = base->feed->header.run_id == study->feed->header.run_id;
    base->choice.mode = study->choice.mode;
    base->choice.all_frames = study->choice.all_frames;
    base->choice.all_threads = study->choice.all_threads;
    base->choice.filter.ranges.count = 0;
    array_each (range, &study->choice.filter.ranges)
        if (is_same_run || range->key == FILTER_RANK)
            array_push(&base->choice.filter.ranges, *range);
    copy_pattern(base, &study->grep.pattern);
}

void study_reconsider(struct study *study)
{
    study->scope_revision++;
    grep_forget(&study->grep);
    choose_stacks(study);
    if (study->base) {
        pass_choices_on(study, study->base);
        study_reconsider(study->base);
        take_baseline(study);
    }
}

void study_set_time(struct study *study, struct time_choice time)
{
    study->choice.time = time;
    take_window(study);
}

void study_set_grep(struct study *study, const struct pattern *pattern)
{
    copy_pattern(study, pattern);
    study_reconsider(study);
}

void study_focus(struct study *study, enum filter_key key, uint32_t thread)
{
    filter_focus(&study->choice.filter, &study->feed->profile, thread, key);
    study_reconsider(study);
}

void study_compare(struct study *study, struct feed *feed, struct time_choice time)
{
    drop_base(study);
    struct study *base = study->base = alloc_zeroed(sizeof(*base));
    bool is_own = feed == study->feed;
    *base = (struct study){
        .feed = feed,
        .names = is_own ? study->names : names_for(feed),
        .merger = is_own ? study->merger : alloc_zeroed(sizeof(*base->merger)),
        .borrows_names = is_own,
        .choice = {.time = time, .merges_instructions = study->choice.merges_instructions}};
    names_use_chores(base->names, study->choice.chores);
    pass_choices_on(study, base);
    study_refresh(base);
    if (study_has_waits(study) || study->choice.mode == &modes[MODE_CPU]) {
        take_baseline(study);
        return;
    }
    study->choice.mode = &modes[MODE_CPU];
    study_reconsider(study);
}

void study_stop_comparing(struct study *study)
{
    drop_base(study);
    study->revision++;
}

static struct call_tree *weighed(struct study *study, struct weighed_tree *weighed)
{
    if (weighed->revision != study->revision) {
        call_tree_weigh(&weighed->tree, study->shown.items, study->shown.count);
        call_tree_weigh_baseline(&weighed->tree, &study->baseline);
    }
    weighed->revision = study->revision;
    return &weighed->tree;
}

struct call_tree *study_tree(struct study *study)
{
    return weighed(study, function_tree(study));
}

struct call_tree *study_source_tree(struct study *study)
{
    if (study->by_source.revision != study->revision)
        call_tree_renew(&study->by_source.tree, &study->feed->profile, study->names,
                        (struct call_tree_options){study->choice.all_frames, true,
                                                   !study->choice.chores ||
                                                       names_have_any_source(study->names)});
    return weighed(study, &study->by_source);
}

void study_start_tree(const struct study *study, struct call_tree *tree, bool by_line)
{
    call_tree_init(tree, &study->feed->profile, study->names,
                   (struct call_tree_options){study->choice.all_frames, .by_line = by_line});
}

struct stack_reader *study_reader(struct study *study)
{
    study->reader.profile = &study->feed->profile;
    study->reader.names = study->names;
    stack_reader_renew(&study->reader);
    return &study->reader;
}
