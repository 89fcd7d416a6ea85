/* Recordings against the rings that they were made from, and against every kind of harm. */
#include "tests/unit/support.h"

#include "agent/ring/writer.h"
#include "common/clock.h"
#include "viewer/analysis/monitor.h"
#include "viewer/export/export.h"
#include "viewer/input/feed_open.h"
#include "viewer/input/feed_poll.h"
#include "viewer/recording/excerpt.h"
#include "viewer/recording/recorder.h"

#include <sys/mman.h>
#include <unistd.h>

#define START SECOND
#define THREADS 3

/* A job whose threads compute, wait and make calls at random, and a recording of it. */
struct scene {
    struct test_ring ring;
    struct stack_thread threads[THREADS];
    struct stack_code codes[4];
    uint64_t seed, time;
    bool is_waiting[THREADS];
    struct feed *feed;
    struct recorder recorder;
    FILE *file;
};

static FILE *file_with(struct span bytes)
{
    FILE *file = fdopen(memfd_create("recording", MFD_CLOEXEC), "w");
    if (bytes.size)
        assert_int_equal(write(fileno(file), bytes.data, bytes.size), bytes.size);
    return file;
}

static struct buffer bytes_of(FILE *file)
{
    struct buffer bytes = {0};
    char some[4096];
    for (ssize_t size; (size = pread(fileno(file), some, sizeof(some), (off_t)bytes.size)) > 0;)
        buffer_add(&bytes, some, size);
    return bytes;
}

/* Not yet polled; NULL if it is refused. */
static struct feed *open_file(FILE *file)
{
    struct error error;
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", fileno(file));
    return feed_open(path, &error);
}

static struct feed *read_file(FILE *file)
{
    struct feed *feed = open_file(file);
    if (feed)
        monitor_load(feed);
    return feed;
}

static struct feed *read_bytes(struct span bytes)
{
    FILE *file = file_with(bytes);
    struct feed *feed = read_file(file);
    fclose(file);
    return feed;
}

static struct run *run_of(const struct feed *feed)
{
    return feed->run_table.runs.items[0];
}

static const char *note_of(const struct feed *feed)
{
    return feed->notes.count ? feed->notes.items[0] : NULL;
}

static struct feed *open_ring(void)
{
    struct error error;
    return feed_open("test", &error);
}

static void scene_init(struct scene *scene)
{
    static char *const names[] = {"a", "b", "c", "only_in_the_last_thread"};
    *scene = (struct scene){.time = START, .file = file_with((struct span){0})};
    test_ring_init(&scene->ring, RING_SIZE_MIN);
    scene->ring.file.header->events |= RING_EVENT_WALL;
    scene->ring.file.header->sampling_since = START;
    for (uint32_t i = 0; i < THREADS; i++)
        scene->threads[i] = (struct stack_thread){.process = &scene->ring.process, .tid = 7 + i};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        scene->codes[i] = (struct stack_code){.name = names[i], .file = "f.py", .first_line = 1};
    scene->feed = open_ring();
    recorder_init(&scene->recorder, scene->feed, NULL, scene->file);
}

static void scene_deinit(struct scene *scene)
{
    recorder_deinit(&scene->recorder);
    feed_destroy(scene->feed);
    fclose(scene->file);
    test_ring_deinit(&scene->ring);
}

static void act_once(struct scene *scene)
{
    struct calls_record call = {
        .function.text = "cuMemcpy", .calls = 1, .timed = 1, .bytes = 64, .longest = 5};
    uint64_t dice = next_random(&scene->seed), thread = dice % THREADS, kind = (dice >> 8) % 16;
    struct stack_frame frames[] = {python_frame(&scene->codes[thread == THREADS - 1 ? 3 : 0], 0),
                                   python_frame(&scene->codes[1 + (dice >> 16) % 2], 0),
                                   {.kind = RING_FRAME_KERNEL, .address = 5}};
    struct stack_sample record = {RING_RECORD_SAMPLE,         &scene->threads[thread],
                                  scene->time += MILLISECOND, MILLISECOND,
                                  .frames = frames,           .count = 1 + (dice >> 24) % 3};
    if (scene->is_waiting[thread] && kind > 1)
        return;
    if (scene->is_waiting[thread] || kind == 0) {
        bool is_waiting = scene->is_waiting[thread] ^= true;
        record.type = RING_RECORD_STATUS;
        record.state = is_waiting ? RING_THREAD_SLEEPING : RING_THREAD_RUNNING;
        record.flags = is_waiting ? RING_STATUS_OPEN : 0;
    } else if (kind <= 4) {
        record.type = RING_RECORD_TIME;
        record.state = kind == 1 ? RING_THREAD_DISK_WAIT : RING_THREAD_RUNNING;
        record.system_call = kind == 1 ? "read" : NULL;
    } else if (kind == 5) {
        record.type = RING_RECORD_CALLS;
        record.fields = &call;
        record.omits_later_fields = true;
    }
    encoder_write(scene->ring.encoder, &record);
}

static void act(struct scene *scene, size_t steps)
{
    while (steps--)
        act_once(scene);
    ring_beat(scene->ring.file.header, scene->time);
}

static void record(struct scene *scene, size_t rounds, size_t steps)
{
    while (rounds--) {
        act(scene, steps);
        feed_poll(scene->feed);
        assert_int_equal(recorder_flush(&scene->recorder), 0);
    }
}

static void finish(struct scene *scene)
{
    ring_finish(scene->ring.file.header, RING_END_JOB);
    feed_poll(scene->feed);
    assert_int_equal(recorder_finish(&scene->recorder), 0);
}

/* Its stacks, and how many calls it has. */
static char *digest_of(struct analysis *analysis)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    format_named("folded")->write(analysis, out);
    uint64_t calls = 0;
    array_each (tally, &analysis->calls.tallies)
        calls += analysis_matches(analysis, tally->site.thread) ? tally->amounts.calls : 0;
    fprintf(out, "%lu calls\n", calls);
    fclose(out);
    return text;
}

static char *digest_of_feed(struct feed *feed)
{
    struct analysis analysis;
    test_analysis_init(&analysis, feed);
    char *text = digest_of(&analysis);
    analysis_deinit(&analysis);
    return text;
}

TEST(a_growing_recording_outlasts_many_laps_and_reads_as_the_ring_did)
{
    struct scene scene;
    scene_init(&scene);
    struct feed *ring = open_ring(), *copy = read_file(scene.file);
    for (int round = 0; round < 50; round++) {
        record(&scene, 1, 1000);
        monitor_load(ring);
        monitor_load(copy);
        assert_false(ring_state_has_ended(copy->state));
        assert_int_equal(copy->read_until, scene.time);
    }
    scene.ring.file.header->dropped = 5;
    finish(&scene);
    monitor_load(copy);
    assert_true(run_of(copy)->position > 3 * RING_SIZE_MIN);
    assert_int_equal(run_of(copy)->position, run_of(ring)->position);
    assert_int_equal(copy->state, RING_FINISHED);
    assert_int_equal(health_of(copy).dropped, 5);
    assert_null(note_of(copy));
    AUTO_FREE char *wanted = digest_of_feed(ring);
    AUTO_FREE char *found = digest_of_feed(copy);
    assert_string_equal(found, wanted);
    feed_destroy(ring);
    feed_destroy(copy);
    scene_deinit(&scene);
}

TEST(what_the_ring_overwrote_meanwhile_is_counted)
{
    struct scene scene;
    scene_init(&scene);
    record(&scene, 2, 100);
    record(&scene, 1, 50000);
    finish(&scene);
    struct feed *ring = test_ring_read(), *copy = read_file(scene.file);
    assert_true(scene.recorder.missed > 0);
    assert_int_equal(run_of(copy)->decoder.overwritten, scene.recorder.missed);
    assert_int_equal(copy->profile.totals.samples + run_of(copy)->decoder.overwritten,
                     ring->profile.totals.samples + run_of(ring)->decoder.overwritten);
    feed_destroy(ring);
    feed_destroy(copy);
    scene_deinit(&scene);
}

static void keep_records(void *bytes, const struct run *run, const struct ring_piece *piece)
{
    (void)run;
    buffer_add(bytes, piece->records.data, piece->records.size);
}

static int write_excerpt(struct analysis *analysis, FILE **file)
{
    struct error error;
    *file = file_with((struct span){0});
    return excerpt_write(analysis, *file, &error);
}

TEST(records_and_header_fields_of_later_versions_are_carried_but_never_filtered)
{
    static const uint8_t unknown[] = {99, 3, 1, 0, 2};
    enum {
        NEW_FIELD = 2000
    };
    struct scene scene;
    scene_init(&scene);
    act(&scene, 100);
    struct ring_header *header = scene.ring.file.header;
    struct encoder_place place = encoder_place(scene.ring.encoder);
    ring_writer_append(
        &(struct ring_writer){
            .header = header, .fixed = header, .head = place.head, .chunk_end = place.chunk_end},
        (struct span){unknown, sizeof(unknown)});
    ((uint8_t *)header)[NEW_FIELD] = 42;
    finish(&scene);

    AUTO_BUFFER struct buffer records = {0};
    struct feed *copy = open_file(scene.file);
    copy->run_table.receiver = (struct run_receiver){keep_records, &records};
    feed_poll(copy);
    assert_int_equal(records.size, header->head);
    assert_memory_equal(records.data, (uint8_t *)header + RING_HEADER_SIZE, records.size);
    assert_memory_equal(run_of(copy)->page, header, RING_HEADER_SIZE);

    struct feed *ring = test_ring_read();
    struct analysis analysis;
    test_analysis_init(&analysis, ring);
    analysis_set_time(&analysis, (struct time_range){.to = 50 * MILLISECOND});
    FILE *file;
    assert_int_equal(write_excerpt(&analysis, &file), -1);
    fclose(file);
    analysis_deinit(&analysis);
    feed_destroy(ring);
    feed_destroy(copy);
    scene_deinit(&scene);
}

static struct buffer small_recording(uint64_t *samples)
{
    struct scene scene;
    scene_init(&scene);
    record(&scene, 4, 30);
    finish(&scene);
    *samples = scene.recorder.runs.items[0].next_sample;
    struct buffer bytes = bytes_of(scene.file);
    scene_deinit(&scene);
    return bytes;
}

TEST(cut_at_any_byte_it_opens_up_to_the_cut_and_says_so)
{
    uint64_t samples, most = 0, steps = 0;
    AUTO_BUFFER struct buffer whole = small_recording(&samples);
    for (size_t size = 0; size < whole.size; size++) {
        struct feed *feed = read_bytes((struct span){(uint8_t *)whole.data, size});
        assert_true(feed || !most);
        if (!feed)
            continue;
        assert_non_null(strstr(note_of(feed), "cut short"));
        assert_false(health_of(feed).is_damaged);
        assert_in_range(feed->profile.totals.samples, most, samples);
        steps += feed->profile.totals.samples > most;
        most = feed->profile.totals.samples;
        feed_destroy(feed);
    }
    assert_int_equal(steps, 4);
    assert_int_equal(most, samples);
}

TEST(any_changed_or_added_byte_is_noticed)
{
    uint64_t samples, seed = 0;
    AUTO_BUFFER struct buffer whole = small_recording(&samples);
    for (size_t at = 0; at <= whole.size; at++) {
        AUTO_FREE uint8_t *bytes = alloc_copy(buffer_text(&whole), whole.size);
        bytes[at] ^= 1 << next_random(&seed) % 8;
        struct feed *feed = read_bytes((struct span){bytes, max_u64(whole.size, at + 1)});
        assert_true(!feed || (feed->is_broken && strstr(note_of(feed), "damaged")));
        feed_destroy(feed);
    }
}

TEST(no_file_unpacks_to_more_than_its_bound)
{
    enum {
        SIZE = 8 << 20
    };
    struct scene scene;
    scene_init(&scene);
    AUTO_FREE uint8_t *zeros = alloc_zeroed(SIZE);
    block_writer_add_bytes(scene.recorder.writer, 99 /* of a later version */,
                           (struct span){zeros, SIZE});
    act(&scene, 10);
    finish(&scene);
    assert_true(lseek(fileno(scene.file), 0, SEEK_END) > SIZE / RECORDING_EXPANSION_MAX);
    struct feed *feed = read_file(scene.file);
    assert_null(note_of(feed));
    assert_int_equal(feed->profile.totals.samples, scene.recorder.runs.items[0].next_sample);
    feed_destroy(feed);
    scene_deinit(&scene);
}

static bool has_string(const struct profile *profile, const char *text)
{
    for (uint32_t id = 0; id < profile->strings.count; id++)
        if (strcmp(profile_text(profile, id), text) == 0)
            return true;
    return false;
}

static void assert_excerpt_shows_the_same(struct analysis *analysis)
{
    FILE *file;
    assert_int_equal(write_excerpt(analysis, &file), 0);
    struct feed *excerpt = read_file(file);
    AUTO_FREE char *wanted = digest_of(analysis);
    AUTO_FREE char *found = digest_of_feed(excerpt);
    assert_string_equal(found, wanted);
    assert_false(health_of(excerpt).is_damaged);
    assert_int_equal(run_of(excerpt)->decoder.overwritten, 0);
    assert_int_equal(health_of(excerpt).elapsed, window_length(analysis_covered(analysis)));
    assert_true(!analysis->query.filter.ranges.count ||
                !has_string(&excerpt->profile, "only_in_the_last_thread"));
    feed_destroy(excerpt);
    fclose(file);
}

TEST(an_excerpt_shows_what_its_window_and_filter_did_and_holds_no_more)
{
    struct scene scene;
    scene_init(&scene);
    record(&scene, 10, 1000);
    finish(&scene);
    struct feed *feed = read_file(scene.file);
    struct error error;
    for (int round = 0; round < 100; round++) {
        uint64_t from = next_random(&scene.seed) % (9 * SECOND),
                 length = 1 + next_random(&scene.seed) % SECOND;
        struct query query = {.mode = &modes[round % 4 ? MODE_WALL : MODE_CPU],
                              .time = {.from = from, .to = from + length}};
        if (round % 3 == 0)
            assert_int_equal(filter_parse(&query.filter, FILTER_TID, "7-8", &error), 0);
        struct analysis analysis;
        assert_int_equal(analysis_init(&analysis, feed, &query, &error), 0);
        assert_excerpt_shows_the_same(&analysis);
        analysis_deinit(&analysis);
        array_deinit(&query.filter.ranges);
    }
    feed_destroy(feed);
    scene_deinit(&scene);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_growing_recording_outlasts_many_laps_and_reads_as_the_ring_did),
        cmocka_unit_test(what_the_ring_overwrote_meanwhile_is_counted),
        cmocka_unit_test(
            records_and_header_fields_of_later_versions_are_carried_but_never_filtered),
        cmocka_unit_test(cut_at_any_byte_it_opens_up_to_the_cut_and_says_so),
        cmocka_unit_test(any_changed_or_added_byte_is_noticed),
        cmocka_unit_test(no_file_unpacks_to_more_than_its_bound),
        cmocka_unit_test(an_excerpt_shows_what_its_window_and_filter_did_and_holds_no_more),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
