/* Runs the ring's real writer and reader on weak memory, in every way that it allows. Prints the
 * number of states, and then each kind of fault or of event that any run met, one a line.
 *
 * The ring has two chunks of three bytes, and goes round twice. A byte's value tells its position,
 * and a heartbeat is the head that it vouches for. */
#include "tests/ordering/weak_memory.h"

#include "common/file_lock.h"

#include <stdio.h>
#include <sys/stat.h>

// NOLINTBEGIN(bugprone-suspicious-include)
#include "agent/ring/writer.c"

#define fstat(fd, status) (*(status) = (struct stat){.st_size = INT32_MAX}, (void)(fd), 0)
#define file_lock_test(fd) ((void)(fd), 1)
#include "common/ring_folder.c"
#define memcpy weak_copy
#include "viewer/input/ring_reader.c"
#undef memcpy

static enum ring_read watch_next(struct ring_reader *reader, struct ring_piece *piece);
static uint64_t remember(uint64_t value);
#define ring_reader_next watch_next
#define ring_head(header) remember(ring_head(header))
#define ring_heartbeat(header) remember(ring_heartbeat(header))
#define ring_reader_copy_header(reader, page) (void)(page) /* its numbers order nothing */
#include "viewer/input/source.c"
#undef ring_reader_next
// NOLINTEND(bugprone-suspicious-include)

#define CHUNK_SIZE 3
#define CHUNKS 2

enum sight {
    TORN,
    EARLY_HEARTBEAT,
    EARLY_END,
    FALSE_DAMAGE,
    OVERTAKEN,
    LOST_SOME,
    READ_ALL,
    SIGHTS
};

static const char *const sight_names[] = {
    [TORN] = "fault: torn copy",
    [EARLY_HEARTBEAT] = "fault: heartbeat ahead of the records",
    [EARLY_END] = "fault: end ahead of the records",
    [FALSE_DAMAGE] = "fault: sound ring called damaged",
    [OVERTAKEN] = "overtaken",
    [LOST_SOME] = "lost some",
    [READ_ALL] = "read all",
};

static struct {
    struct ring_header header;
    uint8_t data[CHUNKS * CHUNK_SIZE];
} ring = {.header = {
              .header_size = sizeof(ring.header), .chunk_size = CHUNK_SIZE, .chunk_count = CHUNKS}};

static uint8_t stream[2 * CHUNKS * CHUNK_SIZE];
static uint64_t last_head, remembered;
static bool was_seen[SIGHTS], has_lost;
static struct run run;
static struct source source = {.run = &run};

static void write_all(void)
{
    /* The first chunk is filled in two steps, and the third ends early, over an older byte. */
    static const size_t sizes[] = {1, 2, 3, 2, 2, 1};
    struct ring_writer writer = {.header = &ring.header, .fixed = &source.reader.fixed};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (sizes[i] > ring_writer_room(&writer))
            ring_writer_next_chunk(&writer);
        for (uint64_t at = writer.head; at < writer.head + sizes[i]; at++)
            stream[at] = at + 1;
        ring_writer_append(&writer, (struct span){stream + writer.head, sizes[i]});
        if (i % 2)
            ring_beat(&ring.header, writer.head);
    }
    ring_finish(&ring.header, RING_END_JOB);
    last_head = writer.head;
}

static void forbid(enum sight fault, bool is_so)
{
    was_seen[fault] |= is_so;
    if (is_so)
        weak_give_up();
}

/* What a poll keeps in its own variables. */
static uint64_t remember(uint64_t value)
{
    remembered = remembered << 8 | value;
    return value;
}

static void checkpoint(void)
{
    weak_checkpoint(remembered << 16 | source.reader.position << 8 | run.state << 1 | has_lost);
}

static enum ring_read watch_next(struct ring_reader *reader, struct ring_piece *piece)
{
    checkpoint();
    enum ring_read result = ring_reader_next(reader, piece);
    was_seen[OVERTAKEN] |= result == RING_READ_OVERTAKEN;
    return result;
}

void run_table_take(struct run_table *table, struct run *of, const struct ring_piece *piece)
{
    (void)table;
    struct span got = piece->records;
    forbid(TORN, memcmp(got.data, stream + of->position - got.size, got.size) != 0);
    has_lost |= piece->follows_loss;
}

static void read_for_ever(void)
{
    static struct run_table table;
    source.reader.position = 0;
    run.is_broken = has_lost = false;
    for (;;) {
        remembered = 1;
        run.state = RING_LIVE;
        checkpoint();
        poll_ring(&source, &table);
        forbid(FALSE_DAMAGE, run.is_broken);
        forbid(EARLY_HEARTBEAT, run.read_until > source.reader.position);
        forbid(EARLY_END, run.state == RING_FINISHED && source.reader.position != last_head);
        was_seen[has_lost ? LOST_SOME : READ_ALL] |= run.state == RING_FINISHED;
    }
}

int main(void)
{
    static uint8_t copy[CHUNK_SIZE];
    source.reader = (struct ring_reader){.mapping = {(const uint8_t *)&ring, sizeof(ring)},
                                         .fixed = ring.header,
                                         .live = &ring.header,
                                         .copy = copy};
    weak_share(ring.data, sizeof(ring.data));
    write_all();
    printf("%zu\n", weak_explore(read_for_ever));
    for (size_t i = 0; i < SIGHTS; i++)
        if (was_seen[i])
            puts(sight_names[i]);
    return 0;
}
