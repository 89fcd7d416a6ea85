#include "viewer/views/stack_groups.h"

#include "viewer/analysis/analysis_text.h"
#include "viewer/analysis/thread_list.h"
#include "viewer/classify/hidden_frames.h"
#include "viewer/names/labels.h"
#include "viewer/verdict/rank_groups.h"

#define PROCESSES_NAMED_MAX 8 /* of one group */
#define LOCATIONS_NAMED_MAX 6

static void clear(struct stack_groups *groups)
{
    array_each (group, &groups->groups) {
        array_deinit(&group->threads);
        array_deinit(&group->processes);
    }
    groups->groups.count = groups->lines.count = 0;
}

void stack_groups_deinit(struct stack_groups *groups)
{
    clear(groups);
    array_deinit(&groups->groups);
    array_deinit(&groups->lines);
    rank_summary_deinit(&groups->summary);
    call_tree_deinit(&groups->tree);
}

/* Returns its group. */
static uint32_t add_thread(struct stack_groups *groups, struct idmap *ids,
                           const struct analysis *analysis, uint32_t thread)
{
    const struct thread_summary *state = &analysis->snapshot.threads.items[thread];
    struct activity activity = state->activity;
    uint32_t call =
        state->node
            ? call_tree_place(&groups->tree, analysis_shown_node(analysis, state->node, activity))
            : CALL_ROOT;
    uint64_t key = hash_mix(hash_mix(0, key_of_pair(call, activity.system_call)),
                            (thread_silence(analysis, thread) > 0) << 18 |
                                analysis_hides_thread(analysis, thread) << 17 |
                                state->is_known << 16 | activity.flags << 8 | activity.state);
    if (!idmap_get(ids, key)) {
        array_push(&groups->groups,
                   (struct stack_group){.key = key,
                                        .call = call,
                                        .state = *state,
                                        .is_parked = analysis_hides_thread(analysis, thread)});
        idmap_put(ids, key, groups->groups.count);
    }
    struct stack_group *group = &groups->groups.items[idmap_get(ids, key) - 1];
    uint32_t process = analysis->feed->profile.threads.items[thread].process;
    if (!group->processes.count || group->processes.items[group->processes.count - 1] != process)
        array_push(&group->processes, process);
    array_push(&group->threads, thread);
    group->state.is_older &= state->is_older;
    if (state->age < group->state.age)
        group->state.age = state->age;
    return group - groups->groups.items;
}

static uint32_t process_of(const struct analysis *analysis, const struct stack_group *group,
                           size_t index)
{
    return analysis->feed->profile.threads.items[group->threads.items[index]].process;
}

/* How many of the group's threads, from that one on, are of one process. */
static size_t run_length(const struct analysis *analysis, const struct stack_group *group,
                         size_t first)
{
    size_t end = first;
    while (end < group->threads.count &&
           process_of(analysis, group, end) == process_of(analysis, group, first))
        end++;
    return end - first;
}

static void add_process_lines(struct stack_groups *groups, const struct analysis *analysis,
                              uint32_t id)
{
    const struct stack_group *group = &groups->groups.items[id];
    bool is_open = group->key == groups->opened;
    if (group->processes.count >= RANKS_GROUPED_FROM &&
        process_set_has_ranks(&group->processes, &analysis->feed->profile)) {
        array_push(&groups->lines, (struct stack_line){LINE_RANKS, id, 0});
        if (!is_open)
            return;
    }
    size_t first = 0;
    for (size_t named = 0;
         first < group->threads.count && (is_open || named++ < PROCESSES_NAMED_MAX);
         first += run_length(analysis, group, first))
        array_push(&groups->lines, (struct stack_line){LINE_THREADS, id, first});
    if (first < group->threads.count)
        array_push(&groups->lines, (struct stack_line){LINE_MORE, id, first});
}

static void add_lines(struct stack_groups *groups, const struct analysis *analysis, uint32_t id)
{
    const struct stack_group *group = &groups->groups.items[id];
    const struct call *calls = groups->tree.calls.items;
    if (groups->lines.count && (!id || !groups->groups.items[id - 1].is_parked))
        array_push(&groups->lines, (struct stack_line){LINE_BLANK, id, 0});
    if (group->is_parked) {
        array_push(&groups->lines, (struct stack_line){LINE_PARKED, id, 0});
        return;
    }
    array_push(&groups->lines, (struct stack_line){LINE_STATE, id, 0});
    add_process_lines(groups, analysis, id);
    for (uint32_t call = group->call; call != CALL_ROOT; call = calls[call].parent)
        array_push(&groups->lines, (struct stack_line){LINE_FRAME, id, calls[call].frame});
}

/* The last location is that of the most ranks, and is always named. */
static void add_summary_lines(struct stack_groups *groups, const uint32_t *groups_by_thread)
{
    size_t count = groups->summary.locations.all.count;
    bool is_cut = count > LOCATIONS_NAMED_MAX + 1 && !groups->shows_all_locations;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t group = groups_by_thread[groups->summary.locations.all.items[i].thread];
        if (!is_cut || i < LOCATIONS_NAMED_MAX - 1 || i == count - 1)
            array_push(&groups->lines, (struct stack_line){LINE_LOCATION, group, i});
        else if (i == LOCATIONS_NAMED_MAX - 1)
            array_push(&groups->lines, (struct stack_line){LINE_MORE_LOCATIONS, group, i});
    }
    for (uint32_t i = 0; i < COUNT_OF(groups->summary.absences); i++)
        if (groups->summary.absences[i].size)
            array_push(&groups->lines, (struct stack_line){LINE_ABSENCES, 0, i});
}

/* The threads that drive the job come before those that serve them. */
static bool leads(const struct profile *profile, uint32_t thread)
{
    uint32_t role = profile_process_of(profile, thread)->role;
    return thread_is_main(profile, thread) && (role == RING_ROLE_RANK || role == RING_ROLE_NONE);
}

static bool is_there(struct analysis *analysis, uint32_t thread)
{
    const struct thread_summary *state = &analysis->snapshot.threads.items[thread];
    return (state->is_known ? state->activity.state != RING_THREAD_GONE
                            : state->is_lost || !analysis->health.has_waits) &&
           analysis_greps(analysis, state->node, state->activity);
}

void stack_groups_compute(struct stack_groups *groups, struct analysis *analysis)
{
    const struct profile *profile = &analysis->feed->profile;
    clear(groups);
    call_tree_renew(&groups->tree, profile, analysis->names,
                    (struct call_tree_options){analysis->query.all_frames, .by_line = true});
    size_t all, count = 0;
    AUTO_FREE uint32_t *order = threads_in_order(analysis, &all);
    for (size_t i = 0; i < all; i++)
        if (is_there(analysis, order[i]))
            order[count++] = order[i];
    rank_summary_compute(&groups->summary, analysis, order, count);
    AUTO_FREE uint32_t *groups_by_thread =
        alloc_zeroed(analysis->snapshot.threads.count * sizeof(*groups_by_thread));
    struct idmap ids = {0};
    for (int pass = 0; pass < 3; pass++)
        for (const uint32_t *thread = order; thread < order + count; thread++)
            if (pass == (analysis_hides_thread(analysis, *thread) ? 2 : !leads(profile, *thread)))
                groups_by_thread[*thread] = add_thread(groups, &ids, analysis, *thread);
    idmap_deinit(&ids);
    add_summary_lines(groups, groups_by_thread);
    for (uint32_t id = 0; id < groups->groups.count; id++)
        add_lines(groups, analysis, id);
}

const char *stack_groups_why_empty(const struct analysis *analysis)
{
    if (!analysis->matching_threads)
        return analysis_why_empty(analysis);
    return analysis->grep.pattern.text
               ? "No thread is at a frame that matches."
               : "No thread is left. Rewind, or give --to, to see where they were.";
}

/* "ranks 0-7: main threads", "workers of ranks 0-7" */
static void add_ranks(const struct analysis *analysis, const struct stack_group *group,
                      struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    bool are_main = true, are_workers = true;
    array_each (thread, &group->threads) {
        uint32_t role = profile_process_of(profile, *thread)->role;
        are_main &= leads(profile, *thread);
        are_workers &= role == RING_ROLE_WORKER;
    }
    buffer_add_string(out, are_main ? "  " : are_workers ? "  workers of " : "  threads of ");
    process_set_add_text(&group->processes, profile, ANY_WIDTH, out);
    buffer_add_string(out, are_main ? ": main threads" : "");
}

static void add_more_locations(const struct rank_locations *locations, size_t first,
                               struct buffer *out)
{
    size_t ranks = 0, end = locations->all.count - 1;
    for (size_t i = first; i < end; i++)
        ranks += locations->all.items[i].ranks.count;
    buffer_printf(out, "%s ranks are at %s other lines", text_count(ranks).text,
                  text_count(end - first).text);
}

static void add_threads(const struct analysis *analysis, const struct stack_group *group,
                        size_t first, struct buffer *out)
{
    const struct profile *profile = &analysis->feed->profile;
    uint32_t id = group->threads.items[first];
    AUTO_FREE char *process = label_of_process(profile, process_of(analysis, group, first));
    AUTO_FREE char *thread = label_of_thread(profile, id);
    size_t others = run_length(analysis, group, first) - 1;
    buffer_printf(out, "  %s: %s", process, thread_is_main(profile, id) ? "main thread" : thread);
    if (others)
        buffer_printf(out, " and %s more", text_count(others).text);
}

/* By its innermost frame outside the C library, where all of them sleep alike. */
static void add_parked(const struct stack_groups *groups, const struct stack_group *group,
                       const struct analysis *analysis, struct buffer *out)
{
    const struct call *calls = groups->tree.calls.items;
    uint32_t call = group->call;
    while (calls[call].parent != CALL_ROOT &&
           function_starts_thread(&analysis->feed->profile, analysis->names, calls[call].function,
                                  false))
        call = calls[call].parent;
    buffer_printf(out, "%s parked in %s", text_count(group->threads.count).text,
                  call == CALL_ROOT ? "[unknown]"
                                    : names_frame(analysis->names, calls[call].frame));
}

void stack_line_add_text(const struct stack_groups *groups, const struct stack_line *line,
                         struct analysis *analysis, struct buffer *out)
{
    const struct stack_group *group = &groups->groups.items[line->group];
    if (line->kind == LINE_LOCATION) {
        rank_location_add_text(&groups->summary.locations.all.items[line->item], analysis, out);
    } else if (line->kind == LINE_MORE_LOCATIONS) {
        add_more_locations(&groups->summary.locations, line->item, out);
    } else if (line->kind == LINE_ABSENCES) {
        buffer_add_string(out, buffer_text(&groups->summary.absences[line->item]));
    } else if (line->kind == LINE_RANKS) {
        add_ranks(analysis, group, out);
    } else if (line->kind == LINE_STATE) {
        buffer_printf(out, "%s thread%s ", text_count(group->threads.count).text,
                      group->threads.count == 1 ? "" : "s");
        thread_add_state(analysis, &group->state, out);
        if (group->state.is_known && thread_silence(analysis, group->threads.items[0]))
            buffer_add_string(out, ", where the data ends");
        if (group->call == CALL_ROOT)
            buffer_add_string(out, "; no stack was caught");
    } else if (line->kind == LINE_THREADS) {
        add_threads(analysis, group, line->item, out);
    } else if (line->kind == LINE_MORE) {
        buffer_printf(out, "  and %s more in other processes",
                      text_count(group->threads.count - line->item).text);
    } else if (line->kind == LINE_PARKED) {
        add_parked(groups, group, analysis, out);
    } else if (line->kind == LINE_FRAME) {
        buffer_printf(out, "    %s", names_frame(analysis->names, line->item));
    }
}
