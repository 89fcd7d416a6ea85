#include "viewer/thinning/fold.h"

#include "common/text.h"
#include "viewer/classify/idle.h"

struct folding {
    struct profile *profile;
    struct profile old; /* only the tables that are made anew */
    const struct survey *survey;
    struct renumbering new;
};

enum thread_kind *fold_sort_threads(struct profile *profile, struct names *names)
{
    AUTO_FREE uint64_t *waited = alloc_zeroed(profile->threads.count * sizeof(*waited));
    AUTO_FREE uint64_t *idle = alloc_zeroed(profile->threads.count * sizeof(*idle));
    array_each (stack, &profile->stacks) {
        waited[stack->thread] += stack->activity.state != RING_THREAD_RUNNING ? stack->weight : 0;
        if (activity_may_be_idle(stack->activity) && !thread_is_main(profile, stack->thread) &&
            stack_is_idle(profile, names, stack->node))
            idle[stack->thread] += stack->weight;
    }

    enum thread_kind *kinds = alloc_zeroed(profile->threads.count * sizeof(*kinds));
    for (uint32_t id = 1; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        kinds[id] = thread->kind != THREAD_SINGLE                            ? thread->kind
                    : time_is_parked(idle[id], waited[id] + thread->running) ? THREADS_PARKED
                    : thread->sampled                                        ? THREADS_SAMPLED
                                                                             : THREADS_UNSAMPLED;
    }
    return kinds;
}

static uint32_t other_frame(struct profile *profile)
{
    struct profile_function other = {.name =
                                         profile_add_string(profile, span_of_string("[other]"))};
    return profile_add_frame(
        profile, (struct profile_frame){.function = profile_add_function(profile, other)});
}

/* A region's frames need their addresses to be named. */
static uint32_t without_address(struct profile *profile, uint32_t id)
{
    struct profile_frame frame = profile->frames.items[id];
    const struct profile_function *function = &profile->functions.items[frame.function];
    if (function->kind == RING_FRAME_PYTHON || function->is_region || !frame.offset)
        return id;
    frame.offset = FRAME_NOWHERE;
    return profile_add_frame(profile, frame);
}

static void fold_nodes(struct folding *folding, bool cuts_stacks)
{
    struct profile *profile = folding->profile;
    const struct survey *survey = folding->survey;
    uint32_t *new = folding->new.nodes = alloc_zeroed(folding->old.nodes.count * sizeof(*new));
    uint32_t other = other_frame(profile);
    for (uint32_t id = 1; id < folding->old.nodes.count; id++) {
        if (!survey->nodes[id].is_used)
            continue;
        uint32_t parent = new[folding->old.nodes.items[id].parent];
        uint32_t frame = folding->old.nodes.items[id].frame;
        bool is_cut = cuts_stacks && !survey->nodes[id].stays;
        profile->thinned.has_cut_stacks |= is_cut;
        if (is_cut || !survey->functions[profile->frames.items[frame].function].stays)
            frame = other;
        else if (!survey->nodes[id].stays)
            frame = without_address(profile, frame);
        bool repeats_mark = frame == other && profile->nodes.items[parent].frame == other;
        new[id] = repeats_mark ? parent : profile_add_node(profile, parent, frame);
    }
    profile->unknown_node = new[folding->old.unknown_node];
}

static uint32_t name_of_many(struct profile *profile, uint64_t count, const char *one,
                             const char *many)
{
    AUTO_FREE char *name =
        alloc_printf("[%s earlier %s]", text_count(count).text, count == 1 ? one : many);
    return profile_add_string(profile, span_of_string(name));
}

/* Those of one run, rank and role go together, so that what is filtered by these stays exact. */
static uint32_t fold_process(struct profile *profile, const struct profile_process *process)
{
    uint32_t role = process->role == RING_ROLE_RANK ? RING_ROLE_HELPER : process->role;
    uint32_t id = profile_add_process(
        profile, (struct profile_process){.run = process->run,
                                          .serial = hash_mix(0, key_of_pair(role, process->rank)),
                                          .role = role,
                                          .rank = process->rank,
                                          .local_rank = -1});
    profile->processes.items[id].aggregated += max_u64(process->aggregated, 1);
    profile->thinned.processes += !process->aggregated;
    return id;
}

static bool thread_stays(const struct folding *folding, uint32_t id)
{
    return folding->survey->threads[id].stays &&
           folding->old.threads.items[id].kind == THREAD_SINGLE;
}

static void fold_processes(struct folding *folding)
{
    struct profile *profile = folding->profile;
    size_t count = folding->old.processes.count;
    uint32_t *new = folding->new.processes = alloc_zeroed(count * sizeof(*new));
    AUTO_FREE bool *has_thread = alloc_zeroed(count * sizeof(*has_thread));
    for (uint32_t id = 1; id < folding->old.threads.count; id++)
        has_thread[folding->old.threads.items[id].process] |= thread_stays(folding, id);
    for (uint32_t id = 1; id < count; id++) {
        const struct profile_process *process = &folding->old.processes.items[id];
        bool stays = has_thread[id] || id_set_has(&folding->survey->pins->processes, id);
        new[id] = stays ? profile_add_process(profile, *process) : fold_process(profile, process);
    }
    array_each (process, &profile->processes)
        if (process->aggregated)
            process->name = name_of_many(profile, process->aggregated, "process", "processes");
}

static uint32_t fold_thread(struct profile *profile, const struct profile_thread *thread,
                            enum thread_kind kind, uint64_t last)
{
    uint32_t id = profile_add_thread(
        profile, (struct profile_thread){
                     .process = thread->process,
                     .kind = kind,
                     .status = {.is_known = true, .activity.state = RING_THREAD_GONE},
                     .first_time = UINT64_MAX,
                 });
    struct profile_thread *sum = &profile->threads.items[id];
    sum->aggregated += max_u64(thread->aggregated, 1);
    sum->running += thread->running;
    sum->sampled += thread->sampled;
    sum->first_time = min_u64(sum->first_time, thread->first_time);
    sum->status.time = sum->status.since = max_u64(sum->status.time, last);
    sum->status.is_known &=
        thread->status.is_known && thread->status.activity.state == RING_THREAD_GONE;
    profile->thinned.threads += !thread->aggregated;
    return id;
}

static void fold_threads(struct folding *folding, const enum thread_kind *kinds)
{
    struct profile *profile = folding->profile;
    uint32_t *new = folding->new.threads = alloc_zeroed(folding->old.threads.count * sizeof(*new));
    for (uint32_t id = 1; id < folding->old.threads.count; id++) {
        struct profile_thread thread = folding->old.threads.items[id];
        thread.process = folding->new.processes[thread.process];
        thread.status.node = folding->new.nodes[thread.status.node];
        thread.last_node = folding->new.nodes[thread.last_node];
        new[id] = thread_stays(folding, id)
                      ? profile_add_thread(profile, thread)
                      : fold_thread(profile, &thread, kinds[id], folding->survey->threads[id].last);
    }
    array_each (thread, &profile->threads)
        if (thread->aggregated)
            thread->name = name_of_many(profile, thread->aggregated, "thread", "threads");
}

static void fold_stacks(struct folding *folding)
{
    AUTO_FREE uint32_t *new = alloc_zeroed(folding->old.stacks.count * sizeof(*new));
    for (uint32_t id = 1; id < folding->old.stacks.count; id++) {
        struct profile_stack stack = folding->old.stacks.items[id];
        stack.thread = folding->new.threads[stack.thread];
        stack.node = folding->new.nodes[stack.node];
        new[id] = profile_add_stack(folding->profile, stack);
    }
    history_renumber(&folding->profile->history, folding->new.threads, new);
}

static void fold_calls(struct folding *folding)
{
    struct calls *calls = &folding->profile->calls;
    array_each (tally, &calls->tallies) {
        tally->site.thread = folding->new.threads[tally->site.thread];
        tally->site.node = folding->new.nodes[tally->site.node];
        if (!folding->survey->tallies[tally - calls->tallies.items].stays)
            tally->site = call_site_in_brief(&tally->site, folding->profile->unknown_node);
    }
    array_each (tally, &calls->latencies)
        tally->thread = folding->new.threads[tally->thread];
    array_each (counter, &calls->counters)
        counter->process = folding->new.processes[counter->process];
    calls_merge_alike(calls, &folding->profile->history.call_log);
}

struct renumbering fold_profile(struct profile *profile, const struct survey *survey,
                                const enum thread_kind *kinds, bool cuts_stacks)
{
    struct folding folding = {.profile = profile, .survey = survey};
    for (uint32_t id = 1; id < profile->functions.count; id++)
        profile->thinned.functions += survey->functions[id].is_used && !survey->functions[id].stays;
    profile_move_out(profile, &folding.old);
    fold_nodes(&folding, cuts_stacks);
    fold_processes(&folding);
    fold_threads(&folding, kinds);
    fold_stacks(&folding);
    fold_calls(&folding);
    profile_deinit(&folding.old);
    return folding.new;
}
