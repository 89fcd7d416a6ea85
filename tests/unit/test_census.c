/* What a census of pages concludes, and how often one is taken. */
#include "tests/unit/support.h"

#include "agent/memory/census_plan.h"
#include "agent/memory/page_census.h"
#include "common/clock.h"

#define HOUR (3600 * SECOND)
#define TOLERANCE (4 << 20)

TEST(dirty_pages_of_files_are_not_a_workers_own)
{
    struct page_count count;
    assert_true(page_count_parse(&count,
                                 "\nPss_Anon: 500 kB\nPss_Shmem: 5 kB\nShared_Dirty: 810 kB"
                                 "\nPrivate_Dirty: 7100 kB\nAnonymous: 900 kB\nSwap: 40 kB"
                                 "\nSwapPss: 20 kB",
                                 "\nRssShmem: 10 kB"));
    assert_int_equal(count.mapped, 950 << 10);
    assert_int_equal(count.exclusive, 120 << 10);
    assert_int_equal(count.proportional, 525 << 10);
    assert_false(page_count_parse(&count, "\nPss: 500 kB", "\nRssShmem: 10 kB"));
}

TEST(a_process_that_a_walk_would_hold_up_is_left_out)
{
    assert_true(page_census_may_walk("\nVmRSS:\t 2097152 kB\nVmSwap:\t 0 kB"));
    assert_false(page_census_may_walk("\nVmRSS:\t 2097152 kB\nVmSwap:\t 4 kB"));
}

enum surroundings {
    QUIET,
    NEIGHBOUR_GROWS,
    JOB_COPIES
};

/* Returns how many are taken in that time, if each has that cost. */
static uint64_t censuses_in(uint64_t time, uint64_t cost, enum surroundings surroundings)
{
    struct census_plan plan = {.cost = cost, .is_needed = true};
    uint64_t count = 0;
    int64_t unexplained = 0;
    for (uint64_t now = 0; now < time; now += SECOND / 4) {
        unexplained += surroundings == QUIET ? 0 : 2 * TOLERANCE;
        census_plan_note_pool(&plan, unexplained, TOLERANCE);
        if (!census_plan_is_due(&plan, now))
            continue;
        census_plan_begin(&plan, now, unexplained);
        census_plan_end(&plan, cost, count++ && surroundings == JOB_COPIES);
    }
    return count;
}

TEST(a_job_that_copies_pages_is_counted_often_enough_for_a_short_run)
{
    assert_in_range(censuses_in(8 * SECOND, 150 * MILLISECOND, JOB_COPIES), 6, 9);
}

TEST(a_healthy_job_is_counted_rarely_even_beside_a_neighbour)
{
    assert_int_equal(censuses_in(60 * SECOND, 20 * MILLISECOND, QUIET), 1);
    assert_in_range(censuses_in(HOUR, 20 * MILLISECOND, QUIET), 2, 10);
    assert_in_range(censuses_in(HOUR, 20 * MILLISECOND, NEIGHBOUR_GROWS), 2, 3600 / 30);
}

TEST(in_the_long_run_they_take_a_five_hundredth_of_the_time_at_any_size)
{
    for (uint64_t cost = 10 * MILLISECOND; cost <= 10 * SECOND; cost *= 10)
        assert_in_range(cost * censuses_in(24 * HOUR, cost, JOB_COPIES), 24 * HOUR / 600,
                        24 * HOUR / 450);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dirty_pages_of_files_are_not_a_workers_own),
        cmocka_unit_test(a_process_that_a_walk_would_hold_up_is_left_out),
        cmocka_unit_test(a_job_that_copies_pages_is_counted_often_enough_for_a_short_run),
        cmocka_unit_test(a_healthy_job_is_counted_rarely_even_beside_a_neighbour),
        cmocka_unit_test(in_the_long_run_they_take_a_five_hundredth_of_the_time_at_any_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
