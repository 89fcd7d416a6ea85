/* The log of steps over a long run, and the number of passes in a step. */
#include "tests/unit/support.h"

#include "viewer/analysis/step_passes.h"
#include "viewer/analysis/steps.h"

#define BYTES_MAX (256 << 10)
#define ORIGIN (1000 * SECOND)

static struct step_summary sum_up(struct feed *feed, uint32_t thread, struct window window)
{
    struct step_summary summary = {0};
    AUTO_FREE struct step_lengths *lengths = alloc_zeroed(sizeof(*lengths));
    struct thread_steps steps = {thread, STEPS_FROM_PROBE, .is_resolved = true};
    step_lengths_add(lengths, &steps, &(struct analysis){.feed = feed}, window, false);
    step_lengths_sum_up(lengths, &summary);
    return summary;
}

static void assert_near(uint64_t found, uint64_t expected, double share)
{
    assert_in_range(found, part_of(expected, 1 - share), part_of(expected, 1 + share));
}

/* Steps are spread evenly from 1.8 to 2.2 ms, but one in 50 takes 30 ms, and one takes a minute. */
TEST(coarsening_keeps_the_bound_the_count_the_median_and_the_tail)
{
    enum {
        THREADS = 4,
        STEPS = 400000
    };
    struct feed feed = {0};
    struct step_log *log = &feed.profile.history.steps;
    uint64_t time = ORIGIN, seed = 0, halfway = 0;
    for (uint64_t step = 1; step <= STEPS; step++) {
        uint64_t length = step == 1001 ? 60 * SECOND
                          : step % 50  ? 1800000 + next_random(&seed) % 400000
                                       : 30 * MILLISECOND;
        time += length;
        halfway = step == STEPS / 2 ? time : halfway;
        for (uint32_t thread = 1; thread <= THREADS; thread++)
            step_log_add(log, thread, (struct step_run){time, length, step + 1, .count = 1},
                         BYTES_MAX);
        assert_true(log->runs * sizeof(struct step_run) <= BYTES_MAX);
    }
    assert_true(log->coarse_until > halfway);
    struct step_summary all = sum_up(&feed, THREADS, WINDOW_ALL);
    assert_int_equal(all.count, STEPS + 1); /* with the one that ended as the first began */
    assert_near(all.median, 2 * MILLISECOND, 0.01);
    assert_int_equal(all.p99, 30 * MILLISECOND);
    assert_int_equal(all.longest, 60 * SECOND);
    assert_near(all.mean, (time - ORIGIN) / STEPS, 0.001);
    assert_near(sum_up(&feed, 1, (struct window){halfway, time}).count, STEPS / 2, 0.01);
    step_log_deinit(log);
}

TEST(thinning_moves_the_steps_of_threads_that_stay_and_counts_the_others)
{
    struct feed feed = {0};
    struct step_log *log = &feed.profile.history.steps;
    for (uint32_t thread = 1; thread <= 3; thread++)
        step_log_add(log, thread, (struct step_run){ORIGIN, SECOND, .count = 10 * thread},
                     BYTES_MAX);
    step_log_drop(log, 1);
    step_log_drop(log, 2);
    step_log_renumber(log, (const uint32_t[]){0, 2, 2, 1});
    assert_int_equal(log->dropped, 11 + 21);
    assert_int_equal(sum_up(&feed, 1, WINDOW_ALL).count, 31);
    assert_int_equal(sum_up(&feed, 2, WINDOW_ALL).count, 0);
    step_log_deinit(log);
}

#define PASSES_OF(passes, is_never_missed, ...)                                                  \
    step_passes_of((const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__})), \
                   passes, is_never_missed)

TEST(passes_are_told_only_where_chance_would_not_give_the_same_gaps)
{
    assert_int_equal(PASSES_OF(12, false, 3, 7, 11), 4);
    assert_int_equal(PASSES_OF(9, true, 3, 7), 4);
    assert_int_equal(PASSES_OF(200, false, 3, 19, 27, 47, 91, 103), 4);
    assert_int_equal(PASSES_OF(200, false, 3, 20, 27, 47, 92), 1);
    assert_int_equal(PASSES_OF(200, false, 3, 23, 63), 0);
    assert_int_equal(PASSES_OF(200, false, 50), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(coarsening_keeps_the_bound_the_count_the_median_and_the_tail),
        cmocka_unit_test(thinning_moves_the_steps_of_threads_that_stay_and_counts_the_others),
        cmocka_unit_test(passes_are_told_only_where_chance_would_not_give_the_same_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
