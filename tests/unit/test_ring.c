/* From samples through the ring to the numbers that views show. */
#include "tests/unit/support.h"

#include "viewer/analysis/flame.h"
#include "viewer/analysis/top.h"
#include "viewer/export/export.h"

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
    struct study study;
    study_init(&study, feed, false);
    folded_write(&study, out);
    study_deinit(&study);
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
    struct study study;
    study_init(&study, feed, false);

    struct top top = {0};
    top_compute(&top, study_tree(&study), TOP_BY_TOTAL);
    assert_int_equal(top.rows.count, 3);
    assert_string_equal(names_function(study.names, top.rows.items[0].function), "outer (a.py:10)");
    assert_int_equal(top.rows.items[0].self, TEST_PERIOD);
    assert_int_equal(top.rows.items[0].total, 10 * TEST_PERIOD);

    struct flame flame = {0};
    flame_compute(&flame, study_tree(&study), CALL_ROOT, 100);
    const int widths[] = {100, 100, 90, 60, 60};
    assert_int_equal(flame.boxes.count, COUNT_OF(widths));
    for (size_t i = 0; i < COUNT_OF(widths); i++)
        assert_int_equal(flame.boxes.items[i].width, widths[i]);
    flame_compute(&flame, study_tree(&study), flame.boxes.items[2].call, 90);
    assert_int_equal(flame.boxes.items[2].width, 90);
    assert_int_equal(flame.boxes.items[3].width, 60);

    flame_deinit(&flame);
    top_deinit(&top);
    study_deinit(&study);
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

TEST(records_and_fields_of_later_versions_are_skipped)
{
    static const uint8_t records[] = {
        RING_RECORD_CHUNK,
        3,
        0,
        0,
        42, /* one field more */
        99,
        2,
        1,
        2, /* an unknown record */
        RING_RECORD_PROCESS,
        5,
        7,
        0,
        0,
        0,
        42,
        RING_RECORD_THREAD,
        3,
        1,
        8,
        0,
        RING_RECORD_FRAME,
        2,
        77,
        1, /* an unknown kind of frame */
        RING_RECORD_NODES,
        2,
        0,
        1,
        RING_RECORD_SAMPLE,
        5,
        1,
        1,
        0,
        50,
        42,
    };
    struct profile profile;
    profile_init(&profile);
    struct decoder decoder = {.profile = &profile};
    decoder_feed(&decoder, &(struct ring_piece){{records, sizeof(records)}, true});
    assert_int_equal(decoder.damaged_chunks, 0);
    assert_int_equal(profile.totals.weight, 50);
    assert_int_equal(profile.functions.items[profile.frames.items[1].function].kind,
                     RING_FRAME_UNKNOWN);
    decoder_deinit(&decoder);
    profile_deinit(&profile);
}

TEST(scribbled_records_are_noticed_or_harmless)
{
    struct scene scene;
    scene_init(&scene);
    uint8_t *records = (uint8_t *)scene.ring.file.header + RING_HEADER_SIZE;
    uint64_t seed = 0, noticed = 0, size = scene.ring.file.header->head;
    AUTO_FREE uint8_t *original = alloc_copy(records, size);
    for (int round = 0; round < 5000; round++) {
        memcpy(records, original, size);
        for (int i = 0; i <= round % 3; i++)
            records[next_random(&seed) % size] = next_random(&seed) >> (round % 2 ? 56 : 61);
        struct feed *feed = test_ring_read();
        noticed += feed->decoder.damaged_chunks;
        free(folded_text(feed));
        feed_destroy(feed);
    }
    assert_true(noticed > 1000);
    test_ring_deinit(&scene.ring);
}

TEST(a_ring_cut_off_under_its_reader_is_reported)
{
    struct scene scene;
    scene_init(&scene);
    struct feed *feed = test_ring_read();
    int fd = dup(scene.ring.file.fd);
    test_ring_deinit(&scene.ring);
    assert_int_equal(ftruncate(fd, 0), 0);
    close(fd);
    feed_poll(feed);
    assert_true(health_of(feed).is_damaged);
    assert_int_equal(feed->profile.totals.samples, 3);
    feed_destroy(feed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_come_back_as_they_were_written),
        cmocka_unit_test(recursion_counts_once_in_top_and_boxes_keep_their_proportions),
        cmocka_unit_test(a_stack_too_large_for_a_chunk_keeps_its_innermost_frames),
        cmocka_unit_test(records_and_fields_of_later_versions_are_skipped),
        cmocka_unit_test(scribbled_records_are_noticed_or_harmless),
        cmocka_unit_test(a_ring_cut_off_under_its_reader_is_reported),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
