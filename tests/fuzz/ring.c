/* A ring's header and records, through the reader and the model to views, exports and recordings.
 * The first part has the wishes. Each other is a record, or a step of the writer. */
#include "tests/fuzz/scene.h"
#include "tests/fuzz/showing.h"
#include "viewer/analysis/monitor.h"
#include "viewer/input/feed_open.h"

#define CHUNK RING_CHUNK_SIZE_MIN
#define CHUNKS 3
#define POLLS_MAX 4

enum step {
    STEP_HEADER = 0xf0, /* an offset in units of four bytes, and what to write there */
    STEP_RAW,           /* bytes that need not be a record */
    STEP_NEXT_CHUNK,
    STEP_POLL, /* the viewer reads what there is so far */
    STEP_CUT,  /* the size of the file from now on */
};

struct image {
    struct ring_header header;
    uint8_t chunks[CHUNKS * CHUNK];
    uint64_t head, size;
};

static void append(struct image *image, struct span bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        image->chunks[image->head++ % sizeof(image->chunks)] = bytes.data[i];
    image->header.head = image->head;
    image->header.oldest = sub_sat((image->head + CHUNK - 1) / CHUNK, CHUNKS) * CHUNK;
}

static void take_step(struct image *image, struct span part)
{
    static const uint8_t zeros[CHUNK];
    struct cursor rest = cursor_over(part);
    uint64_t step = cursor_uint(&rest, 1);
    if (step == STEP_HEADER) {
        size_t offset = 4 * cursor_uint(&rest, 1);
        if (rest.left)
            memcpy((uint8_t *)&image->header + offset, rest.at,
                   min_u64(rest.left, sizeof(image->header) - offset));
    } else if (step == STEP_RAW) {
        append(image, cursor_take(&rest, rest.left));
    } else if (step == STEP_NEXT_CHUNK) {
        append(image, span_of(zeros, CHUNK - image->head % CHUNK));
    } else if (step == STEP_CUT) {
        image->size = min_u64(cursor_uint(&rest, 2), offsetof(struct image, head));
    } else if (step && step != STEP_POLL) {
        AUTO_BUFFER struct buffer record = {0};
        record_add_part(&record, part);
        append(image, buffer_span(&record));
    }
}

/* Opens it the first time. Returns NULL if it is refused. */
static struct feed *publish(const struct image *image, struct feed *feed)
{
    struct error error = {""};
    AUTO_FREE char *path = alloc_string(scratch_write("ring", span_of(image, image->size)));
    feed = feed ? feed : feed_open(path, &error);
    require(feed || error.text[0]);
    return feed;
}

static bool run(struct span bytes)
{
    struct image image = {
        .header = {RING_MAGIC, RING_VERSION, sizeof(image.header), CHUNK, .chunk_count = CHUNKS},
        .size = offsetof(struct image, head),
    };
    struct cursor input = cursor_over(bytes);
    struct span wishes = part_take(&input);
    struct feed *feed = NULL;
    for (int polls = 0; input.left;) {
        struct span part = part_take(&input);
        take_step(&image, part);
        if (span_uint(part, 0, 1) == STEP_POLL && ++polls <= POLLS_MAX &&
            (feed = publish(&image, feed)))
            monitor_load(feed);
    }
    bool was_polled = feed;
    feed = publish(&image, feed);
    bool is_sound = feed && show_feed(feed, wishes, was_polled);
    feed_destroy(feed);
    return is_sound;
}

static void add_fields(struct buffer *input, const struct buffer *ring, size_t offset, size_t size)
{
    buffer_add(input, (uint8_t[]){STEP_HEADER, offset / 4}, 2);
    part_add(input, ring->data + offset, size);
}

static void make_seeds(struct seeds *seeds)
{
    scene_write("seed", 0);
    AUTO_FREE char *path = ring_path("seed");
    AUTO_BUFFER struct buffer ring = file_read(path);
    const struct ring_header *header = (const void *)ring.data;
    for (size_t way = 0; way < show_way_count(); way++) {
        struct buffer *input = seeds_add(seeds);
        part_add_wishes(input, way);
        add_fields(input, &ring, offsetof(struct ring_header, run_id), 44);
        add_fields(input, &ring, offsetof(struct ring_header, source), 20);
        add_fields(input, &ring, offsetof(struct ring_header, command), 8);
        add_fields(input, &ring, offsetof(struct ring_header, heartbeat), 72);
        parts_add_records(input, span_of(ring.data + header->header_size, header->head));
        if (way % 4 == 0)
            part_add(input, (uint8_t[]){way % 8 ? STEP_POLL : STEP_NEXT_CHUNK}, 1);
    }
}

const struct fuzz_target ring_target = {"ring", make_seeds, run, .rounds = 500};
