/* From samples through the ring to the numbers that views show. */
#include "tests/unit/support.h"

#include "viewer/analysis/flame.h"
#include "viewer/analysis/monitor.h"
#include "viewer/analysis/top.h"
#include "viewer/export/export.h"
#include "viewer/input/feed_open.h"
#include "viewer/input/feed_poll.h"

#include <unistd.h>

struct scene {
    struct test_ring ring;
    struct stack_code outer, inner;
};

/* outer > inner > outer > in_kernel for 6 periods, outer > inner for 3, and outer for 1. */
static void scene_init(struct scene *scene)
{
    static const uint8_t two_lines[] = {2, 1, 2, 1};
    test_ring_init(&scene->ring, RING_SIZE_MIN);
    scene->outer = (struct stack_code){.name = "outer",
                                       .file = "/src/a.py",
                                       .first_line = 10,
                                       .line_format = RING_LINES_PYTHON_310,
                                       .lines = {two_lines, sizeof(two_lines)}};
    scene->inner = (struct stack_code){.name = "inner", .file = "b.py", .first_line = 20};
    struct stack_frame frames[] = {python_frame(&scene->outer, 1),
                                   python_frame(&scene->inner, 0),
                                   python_frame(&scene->outer, 3),
                                   {.kind = RING_FRAME_KERNEL, .address = 5}};
    test_ring_write(&scene->ring, frames, 4, 6ul * TEST_PERIOD);
    test_ring_write(&scene->ring, frames, 2, 3ul * TEST_PERIOD);
    test_ring_write(&scene->ring, frames, 1, TEST_PERIOD);
}

static char *folded_text(struct feed *feed)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct analysis analysis;
    test_analysis_init(&analysis, feed);
    format_named("folded")->write(&analysis, out);
    analysis_deinit(&analysis);
    fclose(out);
    return text;
}

TEST(samples_come_back_as_they_were_written)
{
    struct scene scene;
    scene_init(&scene);
    struct feed *feed = test_ring_read();
    AUTO_FREE char *text = folded_text(feed);
    assert_string_equal(
        text,
        "job (7);worker (8);outer (a.py:11) 1\n"
        "job (7);worker (8);outer (a.py:11);inner (b.py:20) 3\n"
        "job (7);worker (8);outer (a.py:11);inner (b.py:20);outer (a.py:12);in_kernel_[k] 6\n");
    feed_destroy(feed);
    test_ring_deinit(&scene.ring);
}

TEST(recursion_counts_once_in_top_and_boxes_keep_their_proportions)
{
    struct scene scene;
    scene_init(&scene);
    struct feed *feed = test_ring_read();
    struct analysis analysis;
    test_analysis_init(&analysis, feed);

    struct top top = {0};
    top_compute(&top, &analysis, TOP_BY_FUNCTION, TOP_BY_TOTAL);
    assert_int_equal(top.rows.count, 3);
    assert_string_equal(names_function(analysis.names, top.rows.items[0].function),
                        "outer (a.py:10)");
    assert_int_equal(top.rows.items[0].weights.self, TEST_PERIOD);
    assert_int_equal(top.rows.items[0].weights.total, 10 * TEST_PERIOD);

    struct flame flame = {0};
    struct outline outline = {0};
    outline_start(&outline, analysis_tree(&analysis), false);
    flame_compute(&flame, &outline, BRANCH_ROOT, 100);
    const int widths[] = {100, 100, 90, 60, 60};
    assert_int_equal(flame.boxes.count, COUNT_OF(widths));
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        assert_int_equal(flame.boxes.items[i].width, widths[i]);
    flame_compute(&flame, &outline, flame.boxes.items[2].branch, 90);
    assert_int_equal(flame.boxes.items[2].width, 90);
    assert_int_equal(flame.boxes.items[3].width, 60);

    array_deinit(&flame.boxes);
    outline_deinit(&outline);
    top_deinit(&top);
    analysis_deinit(&analysis);
    feed_destroy(feed);
    test_ring_deinit(&scene.ring);
}

TEST(a_stack_too_large_for_a_chunk_keeps_its_innermost_frames)
{
    enum {
        DEPTH = 200
    };
    static struct stack_code codes[DEPTH];
    static struct stack_frame frames[DEPTH];
    static char long_name[1000];
    memset(long_name, 'x', sizeof(long_name) - 1);
    for (size_t i = 0; i < DEPTH; i++) {
        codes[i] = (struct stack_code){.name = long_name, .file = "f.py", .first_line = i + 1};
        frames[i] = python_frame(&codes[i], 0);
    }
    struct test_ring ring;
    test_ring_init(&ring, RING_SIZE_MIN);
    assert_true(test_ring_write(&ring, frames, 1, TEST_PERIOD));
    assert_false(test_ring_write(&ring, frames, DEPTH, TEST_PERIOD));
    struct feed *feed = test_ring_read();
    AUTO_FREE char *text = folded_text(feed);
    assert_int_equal(feed->profile.totals.samples, 2);
    assert_non_null(strstr(text, "worker (8);[truncated];xxx"));
    assert_non_null(strstr(text, "(f.py:200) 1\n"));
    feed_destroy(feed);
    test_ring_deinit(&ring);
}

static void decode(struct decoder *decoder, const struct ring_piece *piece)
{
    struct span rest = piece->records;
    decoder_begin(decoder, piece);
    assert_false(decoder_read(decoder, &rest));
}

TEST(records_and_fields_of_later_versions_are_skipped)
{
    // clang-format off
    static const uint8_t records[] = {
        RING_RECORD_CHUNK, 3, 0, 0, 42, /* each 42 is a field more */
        99, 2, 1, 2,                    /* an unknown record */
        RING_RECORD_PROCESS, 11, 7, 0, 0, 0, 1, 0, 0, 0, 0, 0, 42,
        RING_RECORD_THREAD, 4, 1, 8, 0, 0,
        RING_RECORD_FRAME, 2, 77, 1,    /* an unknown kind of frame */
        RING_RECORD_NODES, 2, 0, 1,
        RING_RECORD_SAMPLE, 6, 1, 1, 0, 50, 0, 42,
    };
    // clang-format on
    struct profile profile;
    profile_init(&profile);
    struct decoder decoder = {.profile = &profile};
    decode(&decoder, &(struct ring_piece){{records, sizeof(records)}, true, false});
    assert_int_equal(decoder.damaged_chunks, 0);
    assert_int_equal(profile.totals.weight, 50);
    assert_int_equal(profile.stacks.items[1].node, profile.unknown_node);
    decoder_deinit(&decoder);
    profile_deinit(&profile);
}

/* Ends the writer. The file loses its name, under which a damaged ring would be in others' way. */
static int take_file(struct scene *scene)
{
    int fd = dup(scene->ring.file.fd);
    assert_int_equal(unlink(scene->ring.file.path), 0);
    test_ring_deinit(&scene->ring);
    return fd;
}

TEST(a_ring_cut_off_under_its_reader_is_reported)
{
    struct scene scene;
    scene_init(&scene);
    struct feed *feed = test_ring_read();
    int fd = take_file(&scene);
    assert_int_equal(ftruncate(fd, 0), 0);
    close(fd);
    monitor_load(feed);
    assert_true(health_of(feed).is_damaged);
    assert_int_equal(feed->profile.totals.samples, 3);
    feed_destroy(feed);
}

static void write_wall(struct scene *scene, enum ring_record type, uint8_t state, uint8_t flags,
                       uint64_t time, uint64_t weight)
{
    struct stack_frame frame = python_frame(&scene->inner, 0);
    encoder_write(scene->ring.encoder,
                  &(struct stack_sample){type, &scene->ring.thread, time, weight, flags, state,
                                         .frames = &frame, .count = state != RING_THREAD_RUNNING});
}

static struct thread_summary summary_at(struct scene *scene, struct feed *feed, uint64_t time)
{
    ring_beat(scene->ring.file.header, time);
    monitor_load(feed);
    struct analysis analysis;
    test_analysis_init(&analysis, feed);
    struct thread_summary summary = analysis.snapshot.threads.items[1];
    analysis_deinit(&analysis);
    return summary;
}

TEST(an_open_wait_counts_once_and_never_through_what_was_lost)
{
    struct scene scene;
    scene_init(&scene);
    scene.ring.file.header->events |= RING_EVENT_WALL;
    struct feed *feed = test_ring_read();
    write_wall(&scene, RING_RECORD_TIME, RING_THREAD_RUNNING, 0, 100, 500);
    write_wall(&scene, RING_RECORD_STATUS, RING_THREAD_SLEEPING, RING_STATUS_OPEN, 1000, 0);
    struct thread_summary summary = summary_at(&scene, feed, 1300);
    assert_int_equal(summary.by_state[RING_THREAD_RUNNING], 500); /* whatever the samples weigh */
    assert_int_equal(summary.by_state[RING_THREAD_SLEEPING], 300);

    write_wall(&scene, RING_RECORD_STATUS, RING_THREAD_SLEEPING, RING_STATUS_OPEN, 2000, 1000);
    summary = summary_at(&scene, feed, 2500);
    assert_int_equal(summary.by_state[RING_THREAD_SLEEPING], 1500);
    assert_int_equal(summary.age, 1500);

    for (uint32_t chunk = 0; chunk <= scene.ring.file.header->chunk_count; chunk++) {
        encoder_start_chunk(scene.ring.encoder);
        write_wall(&scene, RING_RECORD_STATUS, RING_THREAD_SLEEPING, RING_STATUS_OPEN, 9000, 8000);
    }
    summary = summary_at(&scene, feed, 9100);
    assert_int_equal(summary.by_state[RING_THREAD_SLEEPING], 1000 + 100);
    assert_int_equal(summary.age, 8100);
    feed_destroy(feed);
    test_ring_deinit(&scene.ring);
}

static void decode_and_cut(void *fd, const struct run *run, const struct ring_piece *piece)
{
    decode((struct decoder *)&run->decoder, piece);
    assert_int_equal(ftruncate(*(int *)fd, 0), 0);
}

TEST(a_ring_cut_off_in_the_middle_of_a_poll_covers_the_time_of_what_was_read)
{
    struct scene scene;
    scene_init(&scene);
    scene.ring.file.header->sampling_since = 100;
    write_wall(&scene, RING_RECORD_SAMPLE, RING_THREAD_RUNNABLE, 0, 5000, TEST_PERIOD);
    encoder_start_chunk(scene.ring.encoder);
    write_wall(&scene, RING_RECORD_SAMPLE, RING_THREAD_RUNNABLE, 0, 9000, TEST_PERIOD);
    ring_beat(scene.ring.file.header, 9500);
    struct error error;
    struct feed *feed = feed_open(scene.ring.file.path, &error);
    assert_non_null(feed);
    AUTO_CLOSE int fd = take_file(&scene);
    feed->run_table.receiver = (struct run_receiver){decode_and_cut, &fd};
    feed_poll(feed);
    assert_true(feed->is_broken);
    assert_int_equal(feed->profile.totals.samples, 4);
    assert_int_equal(window_length(run_known(feed->run_table.runs.items[0])), 4900);
    feed_destroy(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_come_back_as_they_were_written),
        cmocka_unit_test(recursion_counts_once_in_top_and_boxes_keep_their_proportions),
        cmocka_unit_test(a_stack_too_large_for_a_chunk_keeps_its_innermost_frames),
        cmocka_unit_test(records_and_fields_of_later_versions_are_skipped),
        cmocka_unit_test(an_open_wait_counts_once_and_never_through_what_was_lost),
        cmocka_unit_test(a_ring_cut_off_under_its_reader_is_reported),
        cmocka_unit_test(a_ring_cut_off_in_the_middle_of_a_poll_covers_the_time_of_what_was_read),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
