/* A recording's file: blocks past their bounds, and another run in its place. */
#include "tests/unit/support.h"

#include "viewer/analysis/monitor.h"
#include "viewer/input/feed_open.h"
#include "viewer/input/feed_poll.h"
#include "viewer/recording/recorder.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

static FILE *new_file(void)
{
    return fdopen(memfd_create("recording", MFD_CLOEXEC), "w");
}

/* Of a new run, in place of what the file held. Returns the checksum that it ends with. */
static uint32_t record_into(FILE *file, size_t samples, bool finishes)
{
    assert_int_equal(ftruncate(fileno(file), 0), 0);
    rewind(file);
    struct test_ring ring;
    test_ring_init(&ring, RING_SIZE_MIN);
    for (uint64_t seed = 0; seed < samples;)
        test_ring_write(&ring, &(struct stack_frame){.kind = RING_FRAME_GAP}, 1,
                        1 + next_random(&seed) % 1000000);
    struct error error;
    struct feed *feed = feed_open("test", &error);
    struct recorder recorder;
    recorder_init(&recorder, feed, NULL, file);
    feed_poll(feed);
    assert_int_equal(finishes ? recorder_finish(&recorder) : recorder_flush(&recorder), 0);
    recorder_deinit(&recorder);
    feed_destroy(feed);
    test_ring_deinit(&ring);
    uint32_t sum;
    assert_int_equal(pread(fileno(file), &sum, sizeof(sum), ftell(file) - 4), sizeof(sum));
    return sum;
}

static struct feed *read_file(FILE *file)
{
    struct error error;
    AUTO_FREE char *path = alloc_printf("/proc/self/fd/%d", fileno(file));
    struct feed *feed = feed_open(path, &error);
    assert_non_null(feed);
    monitor_load(feed);
    return feed;
}

static void assert_only_note_has(const struct feed *feed, const char *words)
{
    assert_int_equal(feed->notes.count, 1);
    if (!strstr(feed->notes.items[0], words))
        fail_msg("'%s' lacks '%s'", feed->notes.items[0], words);
}

TEST(an_open_reader_tells_of_another_run_in_its_file_and_takes_nothing_of_it)
{
    for (int kind = 0; kind < 4; kind++) {
        FILE *file = new_file();
        bool was_finished = kind & 1, grows = kind & 2;
        record_into(file, 100, was_finished);
        struct feed *feed = read_file(file);
        monitor_load(feed);
        assert_false(feed->run_table.runs.items[0]->was_overwritten);

        record_into(file, grows ? 1000 : 10, true);
        monitor_load(feed);
        assert_only_note_has(feed, "has been overwritten");
        assert_int_equal(feed->profile.totals.samples, 100);
        assert_false(feed->is_broken);
        feed_destroy(feed);
        fclose(file);
    }
}

static void add_checked(FILE *file, uint32_t *sum, const void *bytes, size_t size)
{
    *sum = crc32_z(*sum, bytes, size);
    fwrite(bytes, 1, size, file);
    fwrite(sum, sizeof(*sum), 1, file);
    assert_int_equal(fflush(file), 0);
}

static void assert_refused(FILE *file, const char *words)
{
    struct rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    struct feed *feed = read_file(file);
    getrusage(RUSAGE_SELF, &after);
    assert_only_note_has(feed, words);
    assert_int_equal(feed->profile.totals.samples, 10);
    assert_in_range(after.ru_maxrss - before.ru_maxrss, 0, 32 << 10);
    feed_destroy(feed);
    fclose(file);
}

TEST(a_block_that_declares_too_much_is_refused_before_its_bytes_come)
{
    FILE *file = new_file();
    uint32_t sum = record_into(file, 10, false);
    struct recording_block block = {1, RECORDING_BLOCK_MAX + 1};
    add_checked(file, &sum, &block, sizeof(block));
    assert_refused(file, "larger than the limit of 128 MiB");
}

TEST(a_block_is_never_unpacked_past_what_it_declares)
{
    /* Each is a zstd block that repeats one byte 128 Ki times: a gigabyte in all. */
    static uint32_t runs[8192];
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        runs[i] = ZSTD_BLOCKSIZE_MAX << 3 | 1 << 1;
    FILE *file = new_file();
    uint32_t sum = record_into(file, 10, false);
    struct recording_block block = {sizeof(runs), 1000};
    add_checked(file, &sum, &block, sizeof(block));
    add_checked(file, &sum, runs, sizeof(runs));
    assert_refused(file, "unpacks to more than it declares");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_open_reader_tells_of_another_run_in_its_file_and_takes_nothing_of_it),
        cmocka_unit_test(a_block_that_declares_too_much_is_refused_before_its_bytes_come),
        cmocka_unit_test(a_block_is_never_unpacked_past_what_it_declares),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
