#include "viewer/recording/recorder.h"

#define BATCH_GOAL (32 << 10) /* of the records in one entry */

static void narrow_header(struct ring_header *header, const struct run *run,
                          const struct recorder_scope *scope)
{
    uint64_t since = run_time(run, header->sampling_since),
             until = run_time(run, header->heartbeat);
    header->events &= scope->has_waits ? ~0u : ~(uint32_t)RING_EVENT_WALL;
    if (since < scope->time.from)
        header->sampling_since = scope->time.from - run->decoder.shift;
    if (until > scope->time.to)
        header->heartbeat = scope->time.to - run->decoder.shift;
    header->open_waits = 0; /* they were those of all threads, at the end of the run */
}

static uint64_t flags_of(const struct recorder *recorder, const struct run *run)
{
    bool has_crashed = run->state == RING_CRASHED && !run->is_cut_short && !run->is_broken;
    bool ends_alone = run->state == RING_FINISHED && feed_is_merge(recorder->feed);
    return (run->state == RING_STALLED ? RECORDING_AGENT_STALLED : 0) |
           (has_crashed ? RECORDING_AGENT_CRASHED : 0) |
           (run->is_broken ? RECORDING_SOURCE_DAMAGED : 0) |
           (run->is_cut_short ? RECORDING_SOURCE_CUT : 0) |
           (ends_alone ? RECORDING_RUN_FINISHED : 0);
}

/* A run's first header comes before its records, and so must vouch for none. */
static void write_header(const struct recorder *recorder, const struct run *run, bool is_first)
{
    /* The whole page, which takes along the fields of an agent that is newer than this program. */
    union {
        struct ring_header header;
        uint64_t words[COUNT_OF(run->page)];
    } page;
    memcpy(&page, run->page, sizeof(page));
    size_t size = sizeof(page);
    while (size > sizeof(page.header) && !page.words[size / sizeof(uint64_t) - 1])
        size -= sizeof(uint64_t);
    /* The agent has moved on since the poll began. */
    page.header.heartbeat = is_first ? 0 : run->read_until;
    page.header.end = !is_first && run->state == RING_FINISHED ? page.header.end : RING_END_NONE;
    if (recorder->scope)
        narrow_header(&page.header, run, recorder->scope);
    struct header_entry entry = {.flags = is_first ? 0 : flags_of(recorder, run),
                                 .page = {(const uint8_t *)&page, size}};
    struct new_run_entry new_run = {.label = span_of_string(run->label), .page = entry.page};
    if (is_first && feed_is_merge(recorder->feed))
        block_writer_add(recorder->writer, RECORDING_NEW_RUN, &new_run);
    else
        block_writer_add(recorder->writer, RECORDING_HEADER, &entry);
}

/* Tells the reader that the entries which follow belong to that run. */
static struct recorded_run *switch_to(struct recorder *recorder, const struct run *run)
{
    struct recorded_run *recorded = array_reach(&recorder->runs, run->index);
    if (!recorded->number) {
        recorded->number = ++recorder->run_count;
        write_header(recorder, run, true);
    } else if (recorded->number != recorder->current) {
        block_writer_add(recorder->writer, RECORDING_RUN, &(struct run_entry){recorded->number});
    }
    recorder->current = recorded->number;
    return recorded;
}

static void write_headers(struct recorder *recorder)
{
    array_each (run, &recorder->feed->run_table.runs) {
        if (array_reach(&recorder->runs, (*run)->index)->is_left_out)
            continue;
        switch_to(recorder, *run);
        write_header(recorder, *run, false);
    }
}

static void count_samples(struct recorder *recorder, struct recorded_run *recorded, uint64_t type,
                          struct cursor fields)
{
    recorded->next_sample += type == RING_RECORD_SAMPLE;
    if (type != RING_RECORD_CHUNK)
        return;
    struct chunk_record chunk;
    record_read(ring_layouts[RING_RECORD_CHUNK], &fields, NULL, &chunk);
    if (recorded->has_begun && chunk.samples_before > recorded->next_sample)
        recorder->missed += chunk.samples_before - recorded->next_sample;
    recorded->next_sample = chunk.samples_before;
    recorded->has_begun = true;
}

/* Takes whole records, and records the names that they need. What follows the end of a chunk is
 * left from an earlier lap, and is dropped. Damage is kept, for the reader to find. */
static struct span take_batch(struct recorder *recorder, struct recorded_run *recorded,
                              struct cursor *records)
{
    struct span batch = {records->at, records->left};
    while (records->left && batch.size - records->left < BATCH_GOAL) {
        uint64_t type = cursor_varint_inline(records);
        if (type == RING_END_OF_CHUNK && !records->failed) {
            batch.size -= cursor_take(records, records->left).size;
            return batch;
        }
        struct cursor fields = cursor_over(cursor_blob(records));
        if (records->failed) {
            cursor_take(records, records->left);
            return batch;
        }
        count_samples(recorder, recorded, type, fields);
        name_recorder_take(&recorder->name_recorder, &recorded->modules, type, fields);
    }
    batch.size -= records->left;
    return batch;
}

static void write_piece(void *context, const struct run *run, const struct ring_piece *piece)
{
    struct recorder *recorder = context;
    struct recorded_run *recorded = switch_to(recorder, run);
    uint64_t flags = (piece->starts_chunk ? RECORDING_STARTS_CHUNK : 0) |
                     (piece->follows_loss ? RECORDING_FOLLOWS_LOSS : 0);
    struct cursor records = cursor_over(piece->records);
    do {
        struct span batch = take_batch(recorder, recorded, &records);
        uint64_t position =
            recorder->scope ? recorded->position + batch.size : run->position - records.left;
        struct records_entry entry = {
            .flags = flags, .advance = position - recorded->position, .records = batch};
        block_writer_add(recorder->writer, RECORDING_RECORDS, &entry);
        recorded->position = position;
        flags = 0;
    } while (records.left);
}

void recorder_init(struct recorder *recorder, struct feed *feed, const struct recorder_scope *scope,
                   FILE *out)
{
    *recorder = (struct recorder){.feed = feed, .scope = scope};
    recorder->writer = block_writer_create(out, feed_is_merge(feed) ? RECORDING_MERGE : 0);
    recorder->name_recorder =
        (struct name_recorder){.profile = &feed->profile, .writer = recorder->writer};
    feed->run_table.receiver = (struct run_receiver){write_piece, recorder};
    array_each (run, &feed->run_table.runs)
        switch_to(recorder, *run);
    block_writer_flush(recorder->writer);
}

void recorder_deinit(struct recorder *recorder)
{
    recorder->feed->run_table.receiver = (struct run_receiver){0};
    array_each (recorded, &recorder->runs)
        array_deinit(&recorded->modules);
    array_deinit(&recorder->runs);
    name_recorder_deinit(&recorder->name_recorder);
    block_writer_destroy(recorder->writer);
}

void recorder_leave_out(struct recorder *recorder, const struct run *run)
{
    array_reach(&recorder->runs, run->index)->is_left_out = true;
}

static void write_absence(struct recorder *recorder, const char *why)
{
    block_writer_add(recorder->writer, RECORDING_ABSENCE,
                     &(struct absence_entry){span_of_string(why)});
}

void recorder_note_absences(struct recorder *recorder, const struct feed *merge)
{
    array_each (source, &merge->sources)
        if ((*source)->problem)
            write_absence(recorder, (*source)->problem);
    array_each (absence, &merge->run_table.absences)
        write_absence(recorder, *absence);
}

int recorder_flush(struct recorder *recorder)
{
    write_headers(recorder);
    return block_writer_flush(recorder->writer);
}

int recorder_finish(struct recorder *recorder)
{
    write_headers(recorder);
    block_writer_add_bytes(recorder->writer, RECORDING_END, (struct span){0});
    return block_writer_flush(recorder->writer);
}
