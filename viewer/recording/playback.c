#include "viewer/recording/playback.h"

#include "common/clock.h"
#include "common/text.h"
#include "viewer/recording/lexicon.h"
#include "viewer/recording/unpacker.h"

#define STALLED_AFTER (3 * SECOND) /* a writer adds something twice a second */

struct playback {
    struct unpacker *unpacker;
    struct lexicon lexicon;
    union {
        struct ring_header header;
        uint8_t page[RING_HEADER_SIZE]; /* with any fields that are newer than this program */
    };
    uint64_t flags;      /* enum recording_header_flag */
    bool is_past_header; /* records have come since the last one */
    bool has_ended, is_damaged, has_no_writer;
    uint64_t last_news;
    struct error note;
};

/* Takes the page from that offset on. */
static void read_header(struct playback *playback, struct cursor *fields, size_t from)
{
    uint64_t flags = cursor_varint(fields);
    struct span page = cursor_blob(fields);
    fields->failed |= page.size < offsetof(struct ring_header, head);
    if (fields->failed)
        return;
    size_t size = least_of(page.size, sizeof(playback->page));
    memset(playback->page + from, 0, sizeof(playback->page) - from);
    memcpy(playback->page + from, page.data + from, size - from);
    playback->flags = flags;
    playback->last_news = clock_now();
    playback->is_past_header = false;
}

static void read_records(struct feed *feed, struct cursor *fields)
{
    uint64_t flags = cursor_varint(fields), advance = cursor_varint(fields);
    struct ring_piece piece = {.records = cursor_blob(fields),
                               .starts_chunk = flags & RECORDING_STARTS_CHUNK,
                               .follows_loss = flags & RECORDING_FOLLOWS_LOSS};
    if (fields->failed)
        return;
    feed->reader.position += advance;
    feed->playback->is_past_header = true;
    feed_take(feed, &piece);
}

static bool read_entry(struct feed *feed, uint64_t type, struct cursor fields)
{
    struct playback *playback = feed->playback;
    if (type == RECORDING_HEADER)
        read_header(playback, &fields, offsetof(struct ring_header, head));
    else if (type == RECORDING_RECORDS)
        read_records(feed, &fields);
    else if (type == RECORDING_MODULE)
        lexicon_read_module(&playback->lexicon, &fields);
    else if (type == RECORDING_NAME)
        lexicon_read_name(&playback->lexicon, &fields);
    else if (type == RECORDING_END)
        playback->has_ended = true;
    return !fields.failed;
}

int playback_start(struct feed *feed, const char *label, struct error *error)
{
    struct playback *playback = feed->playback = alloc_zeroed(sizeof(*playback));
    playback->lexicon.profile = &feed->profile;
    struct unpacker *unpacker = playback->unpacker = unpacker_create(feed->reader.fd, label, error);
    if (!unpacker)
        return -1;
    uint64_t type = 0;
    struct span bytes = {0};
    enum unpacked result;
    while ((result = unpacker_next(unpacker, &type, &bytes)) == UNPACKED_NOT_YET &&
           unpacker_reads_pipe(unpacker))
        unpacker_wait(unpacker);
    if (result == UNPACKED_NOT_YET || result == UNPACKED_NO_WRITER)
        return error_set(error, "%s is a recording cut short inside its header", label);

    const struct ring_header *header = &playback->header;
    struct cursor fields = cursor_over(bytes);
    if (result == UNPACKED_ENTRY && type == RECORDING_HEADER)
        read_header(playback, &fields, 0);
    if (header->version > RING_VERSION)
        return error_set(error,
                         "%s holds a ring of version %u, and this program reads up to %d; "
                         "upgrade it",
                         label, header->version, RING_VERSION);
    if (!header->version || !header->period)
        return error_set(error, "%s is a recording with a damaged header", label);
    feed->reader.fixed = *header;
    feed->reader.live = header;
    return 0;
}

void playback_destroy(struct playback *playback)
{
    if (!playback)
        return;
    unpacker_destroy(playback->unpacker);
    lexicon_deinit(&playback->lexicon);
    free(playback);
}

static void read_entries(struct feed *feed)
{
    struct playback *playback = feed->playback;
    while (!playback->has_ended && !playback->is_damaged) {
        uint64_t type;
        struct span fields;
        enum unpacked result = unpacker_next(playback->unpacker, &type, &fields);
        playback->has_no_writer = result == UNPACKED_NO_WRITER;
        if (result == UNPACKED_NOT_YET || result == UNPACKED_NO_WRITER)
            return;
        playback->is_damaged = result == UNPACKED_DAMAGE ||
                               !read_entry(feed, type, cursor_over(fields)) ||
                               (playback->has_ended && unpacker_has_more(playback->unpacker));
    }
}

static enum ring_state state_of(const struct playback *playback)
{
    if (playback->flags & (RECORDING_AGENT_CRASHED | RECORDING_SOURCE_CUT))
        return RING_CRASHED;
    if (playback->has_ended)
        return RING_FINISHED;
    if (playback->is_damaged || playback->has_no_writer)
        return RING_CRASHED;
    bool is_silent = playback->last_news + STALLED_AFTER < clock_now();
    return is_silent || (playback->flags & RECORDING_AGENT_STALLED) ? RING_STALLED : RING_LIVE;
}

static void write_note(struct feed *feed)
{
    struct playback *playback = feed->playback;
    uint64_t since = playback->header.sampling_since;
    struct short_text length = text_duration(since ? excess_of(feed->read_until, since) : 0);
    playback->note.text[0] = '\0';
    if (playback->is_damaged)
        error_format(&playback->note,
                     "recording %s is damaged past byte %s; this is only its first %s", feed->label,
                     text_count(unpacker_offset(playback->unpacker)).text, length.text);
    else if (feed->is_cut_short)
        error_format(&playback->note, "recording %s was cut short; this is its first %s",
                     feed->label, length.text);
}

void playback_poll(struct feed *feed)
{
    struct playback *playback = feed->playback;
    read_entries(feed);
    uint64_t heartbeat = playback->header.heartbeat, last = feed->profile.totals.last_time;
    feed->read_until = playback->is_past_header ? most_of(last, heartbeat) : heartbeat;
    feed->state = state_of(playback);
    feed->is_broken = playback->is_damaged || (playback->flags & RECORDING_SOURCE_DAMAGED);
    feed->is_cut_short = playback->has_no_writer || (playback->flags & RECORDING_SOURCE_CUT);
    write_note(feed);
}

void playback_drain(struct feed *feed)
{
    struct playback *playback = feed->playback;
    playback_poll(feed);
    while (!playback->has_ended && !playback->is_damaged && !playback->has_no_writer) {
        unpacker_wait(playback->unpacker);
        playback_poll(feed);
    }
}

bool playback_reads_pipe(const struct playback *playback)
{
    return unpacker_reads_pipe(playback->unpacker);
}

const char *playback_note(const struct playback *playback)
{
    return playback->note.text[0] ? playback->note.text : NULL;
}
