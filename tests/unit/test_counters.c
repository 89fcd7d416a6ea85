/* Counters that have no view of their own: how the agent reads them, and how they are worded. */
#include "tests/unit/support.h"

#include "agent/process/process_counters.h"
#include "common/clock.h"
#include "common/text.h"
#include "viewer/analysis/counters.h"

static void assert_worded(const char *unit, bool is_averaged, const char *expected)
{
    /* It was 2,000 for half of the time, and then 500,000. */
    const struct counter counter = {.last = 500000, .span = 2, .integral = 502000};
    AUTO_BUFFER struct buffer text = {0};
    counter_add_value(&counter, (struct counter_type){.unit = unit, .is_averaged = is_averaged},
                      &text);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(a_value_is_the_mean_or_the_last_reading_in_its_unit)
{
    assert_worded(RING_UNIT_SHARE, true, "25.1%");
    assert_worded(RING_UNIT_SHARE, false, "50.0%");
    assert_worded(RING_UNIT_BYTES, false, text_size(500000).text);
    assert_worded("files", false, "500000 files");
    assert_worded("W", true, "251000.0 W");
    assert_worded("", false, "500000");
}

static bool measure_odd_pid(const struct process *process, uint64_t *value)
{
    *value = 10 * (uint64_t)process->described.pid;
    return process->described.pid % 2;
}

TEST(a_meter_reads_each_running_process_once_a_second)
{
    static const struct process_meter meters[] = {{RING_COUNTER_GPU_MEMORY, measure_odd_pid}, {0}};
    struct test_ring ring;
    test_ring_init(&ring, RING_SIZE_MIN);
    struct module_set modules = {0};
    struct process *processes[3];
    for (size_t i = 0; i < COUNT_OF(processes); i++)
        processes[i] = process_create((pid_t)i + 1, &modules);
    processes[0]->ended_in_round = 1;

    uint64_t later = clock_now() + 3600 * SECOND, read_at = later;
    process_counters_write(meters, processes, COUNT_OF(processes), ring.encoder, &read_at);
    assert_int_equal(read_at, later);
    assert_int_equal(ring.file.header->head, 0);

    uint64_t earlier = read_at = clock_now() - SECOND;
    process_counters_write(meters, processes, COUNT_OF(processes), ring.encoder, &read_at);
    struct feed *feed = test_ring_read();
    assert_int_equal(feed->profile.calls.counters.count, 1);
    const struct counter *counter = feed->profile.calls.counters.items;
    assert_string_equal(profile_text(&feed->profile, counter->name), "gpu_memory");
    assert_int_equal(feed->profile.processes.items[counter->process].pid, 3);
    assert_int_equal(counter->last, 30);
    assert_int_equal(counter->span, read_at - earlier);
    feed_destroy(feed);
    for (size_t i = 0; i < COUNT_OF(processes); i++)
        process_destroy(processes[i]);
    test_ring_deinit(&ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_the_mean_or_the_last_reading_in_its_unit),
        cmocka_unit_test(a_meter_reads_each_running_process_once_a_second),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
