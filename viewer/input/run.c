#include "viewer/input/run.h"

/* A merge has the bounds of all its runs together, up to this many times those of one. */
#define TABLES_SHARES_MAX 4
#define HISTORY_SHARES_MAX 8

void run_table_deinit(struct run_table *table)
{
    array_each (run, &table->runs) {
        decoder_deinit(&(*run)->decoder);
        free((*run)->label);
        free(*run);
    }
    array_deinit(&table->runs);
    idmap_deinit(&table->places);
    array_each (absence, &table->absences)
        free(*absence);
    array_deinit(&table->absences);
}

struct run *run_table_find(const struct run_table *table, uint64_t run_id)
{
    uint32_t place = idmap_get(&table->places, run_id);
    return place ? table->runs.items[place - 1] : NULL;
}

struct run *run_table_add(struct run_table *table, const void *page, const char *label)
{
    struct profile *profile = table->profile;
    struct run *run = alloc_zeroed(sizeof(*run));
    const struct ring_header *header = memcpy(run->page, page, sizeof(run->page));
    run->label = alloc_string(label);
    run->index = table->runs.count;
    array_push(&table->runs, run);
    idmap_put(&table->places, header->run_id, table->runs.count);
    if (table->is_merge) {
        profile->is_merge = true;
        profile->bytes_max = PROFILE_BYTES_MAX * min_u64(table->runs.count, TABLES_SHARES_MAX);
        profile->history.bytes_max =
            HISTORY_BYTES_MAX * min_u64(table->runs.count, HISTORY_SHARES_MAX);
        run->decoder.shift = header->anchor_realtime - header->anchor_monotonic;
    }
    run->decoder.profile = profile;
    run->decoder.period = header->period;
    run->decoder.run = profile_add_run(profile, HEADER_SPAN(header->host));
    return run;
}

void run_table_take(struct run_table *table, struct run *run, const struct ring_piece *piece)
{
    run->has_lost_any |= piece->follows_loss;
    if (table->receiver.take)
        table->receiver.take(table->receiver.context, run, piece);
}

struct window run_known(const struct run *run)
{
    uint64_t since = run_time(run, run->header.sampling_since);
    uint64_t until = run_time(run, run->read_until);
    uint64_t first = run->has_lost_any ? max_u64(run->decoder.first_time, since) : since;
    return (struct window){since ? first : until, max_u64(first, until)};
}

const char *run_state_text(const struct run *run)
{
    if (run->is_broken)
        return run->is_recording ? "damaged" : "ring destroyed";
    if (run->is_cut_short)
        return "cut short";
    switch (run->state) {
    case RING_LIVE:
        return run->header.sampling_since ? "live" : "waiting to start";
    case RING_STALLED:
        return "agent stalled";
    case RING_CRASHED:
        return "agent crashed";
    default:
        if (run->is_recording && run->header.end == RING_END_NONE)
            return "job was still running";
        return run->header.end == RING_END_JOB ? "job ended" : "agent finished";
    }
}

double run_rate(const struct run *run)
{
    uint64_t period = run->header.slowed_period ? run->header.slowed_period : run->header.period;
    return (double)(uint64_t)(100.0 * SECOND / (double)period + 0.5) / 100;
}
