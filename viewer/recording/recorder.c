#include "viewer/recording/recorder.h"

#define RUN_GOAL (32 << 10) /* of the records in one entry */

static void narrow_header(struct ring_header *header, const struct recorder_scope *scope)
{
    header->events &= scope->has_waits ? ~0u : ~(uint32_t)RING_EVENT_WALL;
    header->sampling_since = most_of(header->sampling_since, scope->time.from);
    header->heartbeat = least_of(header->heartbeat, scope->time.to);
    header->open_waits = 0; /* they were those of all threads, at the end of the run */
}

static void write_header(struct recorder *recorder)
{
    const struct feed *feed = recorder->feed;
    /* Word by word, which takes along the fields of an agent that is newer than this program. */
    union {
        struct ring_header header;
        uint64_t words[RING_HEADER_SIZE / sizeof(uint64_t)];
    } page = {.header = feed->reader.fixed};
    size_t size = sizeof(page.header);
    for (size_t i = offsetof(struct ring_header, head) / sizeof(uint64_t);
         i < COUNT_OF(page.words) && (i + 1) * sizeof(uint64_t) <= page.header.header_size; i++) {
        page.words[i] = ring_load((const uint64_t *)feed->reader.live + i);
        if (page.words[i] && i * sizeof(uint64_t) >= size)
            size = (i + 1) * sizeof(uint64_t);
    }
    /* The agent has moved on since the poll. */
    page.header.heartbeat = feed->read_until;
    page.header.end = feed->state == RING_FINISHED ? page.header.end : RING_END_NONE;
    if (recorder->scope)
        narrow_header(&page.header, recorder->scope);

    bool has_crashed = feed->state == RING_CRASHED && !feed->is_cut_short && !feed->is_broken;
    AUTO_BUFFER struct buffer fields = {0};
    buffer_add_varint(&fields, (feed->state == RING_STALLED ? RECORDING_AGENT_STALLED : 0) |
                                   (has_crashed ? RECORDING_AGENT_CRASHED : 0) |
                                   (feed->is_broken ? RECORDING_SOURCE_DAMAGED : 0) |
                                   (feed->is_cut_short ? RECORDING_SOURCE_CUT : 0));
    buffer_add_blob(&fields, (struct span){(const uint8_t *)&page, size});
    packer_add(recorder->packer, RECORDING_HEADER, buffer_span(&fields));
}

static void count_samples(struct recorder *recorder, uint64_t type, struct cursor fields)
{
    recorder->next_sample += type == RING_RECORD_SAMPLE;
    if (type != RING_RECORD_CHUNK)
        return;
    uint64_t written_before = cursor_varint(&fields);
    if (recorder->has_begun && written_before > recorder->next_sample)
        recorder->missed += written_before - recorder->next_sample;
    recorder->next_sample = written_before;
    recorder->has_begun = true;
}

/* Takes whole records, and packs the names that they need. What follows the end of a chunk is
 * left from an earlier lap, and is dropped. Damage is kept, for the reader to find. */
static struct span take_run(struct recorder *recorder, struct cursor *records)
{
    struct span run = {records->at, records->left};
    while (records->left && run.size - records->left < RUN_GOAL) {
        uint64_t type = cursor_varint(records);
        if (type == RING_RECORD_END_OF_CHUNK && !records->failed) {
            run.size -= cursor_take(records, records->left).size;
            return run;
        }
        struct cursor fields = cursor_over(cursor_blob(records));
        if (records->failed) {
            cursor_take(records, records->left);
            return run;
        }
        count_samples(recorder, type, fields);
        lexicon_write(&recorder->lexicon, type, fields, recorder->packer);
    }
    run.size -= records->left;
    return run;
}

static void write_piece(void *context, const struct ring_piece *piece)
{
    struct recorder *recorder = context;
    uint64_t flags = (piece->starts_chunk ? RECORDING_STARTS_CHUNK : 0) |
                     (piece->follows_loss ? RECORDING_FOLLOWS_LOSS : 0);
    struct cursor records = cursor_over(piece->records);
    do {
        struct span run = take_run(recorder, &records);
        uint64_t position = recorder->scope ? recorder->position + run.size
                                            : recorder->feed->reader.position - records.left;
        AUTO_BUFFER struct buffer fields = {0};
        buffer_add_varint(&fields, flags);
        buffer_add_varint(&fields, position - recorder->position);
        buffer_add_blob(&fields, run);
        packer_add(recorder->packer, RECORDING_RECORDS, buffer_span(&fields));
        recorder->position = position;
        flags = 0;
    } while (records.left);
}

void recorder_init(struct recorder *recorder, struct feed *feed, const struct recorder_scope *scope,
                   FILE *out)
{
    *recorder = (struct recorder){.feed = feed,
                                  .scope = scope,
                                  .packer = packer_create(out),
                                  .lexicon.profile = &feed->profile};
    feed->tap = (struct feed_tap){write_piece, recorder};
    recorder_flush(recorder);
}

void recorder_deinit(struct recorder *recorder)
{
    recorder->feed->tap = (struct feed_tap){0};
    lexicon_deinit(&recorder->lexicon);
    packer_destroy(recorder->packer);
}

int recorder_flush(struct recorder *recorder)
{
    write_header(recorder);
    return packer_flush(recorder->packer);
}

int recorder_finish(struct recorder *recorder)
{
    write_header(recorder);
    packer_add(recorder->packer, RECORDING_END, (struct span){0});
    return packer_flush(recorder->packer);
}
