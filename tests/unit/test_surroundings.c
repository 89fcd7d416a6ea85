/* Sets of CPUs, the host's load, and what the viewer makes of the readings. */
#include "tests/unit/support.h"

#include "agent/surroundings/cpu_load.h"
#include "agent/surroundings/surroundings_record.h"
#include "common/clock.h"
#include "viewer/analysis/process_end.h"
#include "viewer/analysis/surroundings.h"

#define assert_near(value, expected) assert_float_equal(value, expected, 1e-5)

static struct cpu_set set_of(const char *list)
{
    struct cpu_set set = {0};
    cpu_set_add_list(&set, list);
    return set;
}

TEST(a_list_of_cpus_comes_back_as_it_was_also_beyond_1024)
{
    struct cpu_set set = set_of("0,2-3,63-64,1023-1025,4000,8191-99999999999\n");
    assert_string_equal(cpu_set_list(&set).text, "0,2-3,63-64,1023-1025,4000,8191");
    assert_int_equal(cpu_set_count(&set), 10);
}

TEST(a_list_that_is_too_long_is_cut_at_a_whole_number)
{
    struct cpu_set set = {0};
    for (unsigned cpu = 0; cpu < CPU_SET_CPUS; cpu += 2)
        cpu_set_add(&set, cpu);
    struct cpu_list list = cpu_set_list(&set);
    assert_string_equal(list.text + strlen(list.text) - 4, ",...");
    struct cpu_set listed = set_of(list.text);
    cpu_set_add_all(&listed, &set);
    assert_true(cpu_set_equals(&listed, &set));
}

TEST(the_load_is_of_the_chosen_cpus_and_unknown_if_the_counts_stand_still)
{
    static const char before[] = "cpu  9 9 9 9\ncpu0 0 0 0 0 0 0 0 0\ncpu2000 5 0 5 100 0 0 0 1\n";
    static const char after[] = "cpu  9 9 9 9\ncpu0 100 0 0 0 0 0 0 0\n"
                                "cpu2000 45 0 25 125 5 0 0 11\nintr 1 2\n";
    struct cpu_load load = {.fd = -1};
    struct cpu_set chosen = set_of("2000");
    struct cpu_times spent;
    assert_false(cpu_load_parse(&load, before, &chosen, SECOND, &spent));
    assert_true(cpu_load_parse(&load, after, &chosen, 2 * SECOND, &spent));
    assert_int_equal(spent.busy, 600 * MILLISECOND);
    assert_int_equal(spent.stolen, 100 * MILLISECOND);
    assert_string_equal(cpu_set_list(&load.online).text, "0,2000");
    assert_false(cpu_load_parse(&load, after, &chosen, 3 * SECOND, &spent));
    cpu_load_deinit(&load);
}

/* For 10 s, a process runs all the time on one of two CPUs. In the last 5 s it collects garbage,
 * twice a second, and a neighbour takes the other CPU. Then it is killed. */
static void write_job(struct test_ring *ring, uint64_t start)
{
    struct stack_process process = {.pid = 7, .name = "job", .rank = -1, .local_rank = -1};
    struct stack_thread thread = {.process = &process, .tid = 7};
    for (uint64_t second = 1; second <= 10; second++) {
        bool is_late = second > 5;
        struct surroundings_reading reading = {ring->encoder, start + second * SECOND, SECOND};
        encoder_write(ring->encoder, &(struct stack_sample){
                                         .type = RING_RECORD_SAMPLE,
                                         .thread = &thread,
                                         .time = reading.time,
                                         .weight = SECOND,
                                         .flags = is_late ? RING_COLLECTS_GARBAGE : 0,
                                         .frames = &(struct stack_frame){.kind = RING_FRAME_GAP},
                                         .count = 1});
        reading_write(&reading, RING_COUNTER_AFFINITY, &thread, is_late ? "1" : "0-1", 2 - is_late);
        reading_write(&reading, RING_COUNTER_COLLECTIONS, &thread, "2", is_late ? 2000000 : 0);
        reading_write(&reading, RING_COUNTER_CPUS_BUSY, NULL, NULL, is_late ? 1000000 : 500000);
        reading_write(&reading, RING_COUNTER_CPUS_OWN, NULL, NULL, 500000);
        for (uint64_t pid = 0; is_late && pid <= 9; pid += 9)
            encoder_write(ring->encoder, &(struct stack_sample){
                                             .type = RING_RECORD_NEIGHBOUR,
                                             .time = reading.time,
                                             .weight = SECOND,
                                             .fields = &(struct neighbour_record){
                                                 .pid = pid,
                                                 .name = span_of_string("a name of over 15 bytes"),
                                                 .cpu_time = pid ? SECOND / 4 * 3 : SECOND / 4}});
    }
    encoder_write(ring->encoder,
                  &(struct stack_sample){.type = RING_RECORD_END,
                                         .thread = &thread,
                                         .time = start + 10 * SECOND,
                                         .fields = &(struct end_record){.how = RING_ENDED_BY_SIGNAL,
                                                                        .code = 9,
                                                                        .oom = RING_OOM_YES}});
    ring_store(&ring->file.header->sampling_since, start);
    ring_beat(ring->file.header, start + 10 * SECOND);
    ring_finish(ring->file.header, RING_END_JOB);
}

TEST(each_fact_follows_the_window)
{
    struct test_ring ring;
    test_ring_init(&ring, RING_SIZE_MIN);
    write_job(&ring, SECOND);
    struct feed *feed = test_ring_read();
    struct analysis analysis;
    struct error error;
    assert_int_equal(
        analysis_init(&analysis, feed, &(struct query){.mode = &modes[MODE_CPU]}, &error), 0);
    analysis_refresh(&analysis);
    AUTO_SURROUNDINGS struct surroundings all = surroundings_of(&analysis);
    const struct host_surroundings *host = all.hosts.items;
    const struct process_surroundings *process = all.processes.items;
    assert_near(host->by_others, 0.25);
    assert_near(host->quota, -1);
    assert_int_equal(host->looked_for, 5 * SECOND);
    assert_near(host->neighbours.items[0].cpus, 0.75);
    assert_string_equal(host->neighbours.items[0].name, "a name of over ");
    assert_near(host->unseen_cpus, 0.25);
    assert_near(process->collections[2], 10);
    assert_int_equal(process->cpus.count, 1);
    assert_int_equal(process->former_cpus.count, 2);
    assert_int_equal(process_end_of(&analysis, process->process)->oom, RING_OOM_YES);

    analysis_set_time(&analysis,
                      (struct time_range){.from = 3500 * MILLISECOND, .to = 5500 * MILLISECOND});
    AUTO_SURROUNDINGS struct surroundings part = surroundings_of(&analysis);
    assert_near(part.hosts.items[0].by_others, 0.125);
    assert_int_equal(part.hosts.items[0].looked_for, SECOND / 2);
    assert_near(part.processes.items[0].gc_share, 0.25);
    assert_near(part.processes.items[0].collections[2], 1);
    assert_null(process_end_of(&analysis, part.processes.items[0].process));
    analysis_deinit(&analysis);
    feed_destroy(feed);
    test_ring_deinit(&ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_of_cpus_comes_back_as_it_was_also_beyond_1024),
        cmocka_unit_test(a_list_that_is_too_long_is_cut_at_a_whole_number),
        cmocka_unit_test(the_load_is_of_the_chosen_cpus_and_unknown_if_the_counts_stand_still),
        cmocka_unit_test(each_fact_follows_the_window),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
