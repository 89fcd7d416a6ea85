#include "viewer/model/step_log.h"

#define SLICE_MAX (((uint64_t)1 << 21) * SECOND) /* as much as spread_ms can hold */
#define HALVINGS_MAX 8                           /* of the fine part, at one time */
#define KINDS_OF_RUN (3 * (STEP_BUCKETS + 1))

void step_log_deinit(struct step_log *log)
{
    array_each (track, &log->threads)
        array_deinit(&track->runs);
    array_deinit(&log->threads);
}

const struct step_track *step_log_track(const struct step_log *log, uint32_t thread)
{
    static const struct step_track empty;
    return thread < log->threads.count ? &log->threads.items[thread] : &empty;
}

void step_log_drop(struct step_log *log, uint32_t thread)
{
    if (thread >= log->threads.count)
        return;
    struct step_runs *runs = &log->threads.items[thread].runs;
    array_each (run, runs)
        log->dropped += run->count;
    log->runs -= runs->count;
    array_deinit(runs);
}

void step_log_renumber(struct step_log *log, const uint32_t *threads)
{
    typeof(log->threads) old = log->threads;
    log->threads = (typeof(old)){0};
    array_each (track, &old)
        if (track->runs.items)
            *array_reach(&log->threads, threads[track - old.items]) = *track;
    array_deinit(&old);
}

size_t step_runs_after(const struct step_runs *runs, uint64_t time)
{
    size_t low = 0, high = runs->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (runs->items[middle].end <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct step_run *last_of(const struct step_runs *runs)
{
    return runs->count ? &runs->items[runs->count - 1] : NULL;
}

/* Takes the time from there on out of the stretches without a step. Returns where the one that
 * reaches up to it begins, or else that time. */
static uint64_t cut_silence(struct step_runs *runs, uint64_t time)
{
    uint64_t since = time;
    for (; runs->count && !last_of(runs)->count && last_of(runs)->end >= since; runs->count--)
        since = min_u64(since, step_run_window(last_of(runs)).from);
    return since;
}

void step_runs_add(struct step_runs *runs, struct step_run run)
{
    uint64_t began = sub_sat(run.end, run.time), silent_since = cut_silence(runs, began);
    uint64_t earliest = runs->count ? last_of(runs)->end : 0;
    if (!run.count)
        run.time = run.end - silent_since;
    else if (silent_since < began && earliest < began)
        array_push(runs, (struct step_run){began, .time = began - silent_since});
    const struct step_run *last = last_of(runs);
    bool continues = last && last->count && began <= last->end + step_run_length(&run) / 2;
    if (run.count && run.time && !continues) {
        uint64_t number = sub_sat(run.number_plus_1, run.count);
        began = max_u64(began, last ? last->end : 0);
        array_push(runs, (struct step_run){began, .number_plus_1 = number, .count = 1});
    }
    run.end = max_u64(run.end, runs->count ? last_of(runs)->end : 0);
    array_push(runs, run);
}

/* Runs are merged only with their own kind. */
static uint32_t kind_of(const struct step_run *run)
{
    return 3 * (run->time ? step_bucket(step_run_length(run)) + 1 : 0) + run->is_averaged +
           run->is_bursty;
}

static bool has_room(const struct step_run *sum, const struct step_run *run)
{
    return sum->count <= UINT32_MAX - run->count && sum->time <= UINT64_MAX - run->time;
}

static void merge_run(struct step_run *sum, const struct step_run *run)
{
    sum->time += run->time;
    sum->count += run->count;
    sum->blur_us = max_u64(sum->blur_us, run->blur_us);
    sum->is_averaged = run->is_averaged;
    sum->is_bursty = run->is_bursty;
}

/* A run that began before its slice stays as it is, and so comes first in it. `slots` has a zero
 * for each kind of run, and is left so. Returns how many runs the coarse part has. */
static size_t coarsen_runs(struct step_runs *runs, const struct step_log *log, uint32_t *slots)
{
    struct step_run *items = runs->items;
    AUTO_ARRAY struct step_runs merged = {0};
    size_t next = 0, kept = 0;
    while (next < runs->count && items[next].end <= log->coarse_until) {
        uint64_t from = sub_sat(items[next].end, 1) / log->slice * log->slice;
        uint64_t to = from + min_u64(log->slice, log->coarse_until - from);
        struct step_run blank = {0};
        for (; next < runs->count && items[next].end <= to; next++) {
            struct step_run run = items[next];
            uint64_t began = step_run_window(&run).from;
            if (began + MILLISECOND < from) {
                items[kept++] = run;
                continue;
            }
            from = blank.end ? from : max_u64(began, from); /* the job may have begun within it */
            blank.end = run.end;
            blank.number_plus_1 = run.number_plus_1;
            uint32_t *slot = &slots[kind_of(&run)];
            if (run.count && (!*slot || !has_room(&merged.items[*slot - 1], &run))) {
                array_push(&merged, (struct step_run){0});
                *slot = merged.count;
            }
            if (run.count)
                merge_run(array_reach(&merged, *slot - 1), &run);
        }
        array_each (run, &merged) {
            slots[kind_of(run)] = 0;
            run->end = blank.end;
            run->number_plus_1 = blank.number_plus_1;
            run->spread_ms = max_u64(sub_sat(blank.end, from) / MILLISECOND, 1);
            items[kept++] = *run;
        }
        merged.count = 0;
    }
    size_t coarse = kept;
    while (next < runs->count)
        items[kept++] = items[next++];
    runs->count = kept;
    array_trim(runs);
    return coarse;
}

static size_t coarsen(struct step_log *log)
{
    AUTO_FREE uint32_t *slots = alloc_zeroed(KINDS_OF_RUN * sizeof(*slots));
    size_t coarse = 0;
    log->runs = 0;
    array_each (track, &log->threads) {
        coarse += coarsen_runs(&track->runs, log, slots);
        log->runs += track->runs.count;
    }
    return coarse;
}

static void shrink(struct step_log *log, size_t runs_max)
{
    struct window known = {UINT64_MAX, 0};
    array_each (track, &log->threads)
        if (track->runs.count)
            known = (struct window){min_u64(known.from, track->runs.items->end),
                                    max_u64(known.to, last_of(&track->runs)->end)};
    log->slice = max_u64(log->slice, SECOND);
    for (int i = 0; i < HALVINGS_MAX && log->runs > runs_max / 4 * 3; i++) {
        uint64_t fine_since = max_u64(log->coarse_until, known.from);
        log->coarse_until = fine_since + sub_sat(known.to, fine_since) / 2;
        while (coarsen(log) > runs_max / 3 && log->slice < min_u64(window_length(known), SLICE_MAX))
            log->slice *= 2;
    }
    log->runs_left = log->runs;
}

void step_log_add(struct step_log *log, uint32_t thread, struct step_run run, size_t bytes_max)
{
    struct step_runs *runs = &array_reach(&log->threads, thread)->runs;
    log->runs -= runs->count;
    step_runs_add(runs, run);
    log->runs += runs->count;
    size_t runs_max = bytes_max / sizeof(run);
    if (log->runs > max_u64(runs_max, log->runs_left + runs_max / 4))
        shrink(log, runs_max);
}
