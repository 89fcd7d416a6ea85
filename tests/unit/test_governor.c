/* The governor against jobs that we only compute, so that what they would lose is known exactly. */
#include "agent/probe/governor.h"
#include "common/clock.h"
#include "support.h"

#define WINDOW (5 * MILLISECOND)
#define TALLY_INTERVAL (400 * MILLISECOND)

enum {
    LAUNCH,
    COPY,
    SYNCHRONISE,
    UNLOAD,
    KINDS
};

static const struct probed_function functions[PROBE_FUNCTIONS] = {
    [SYNCHRONISE].priority = PRIORITY_PRECIOUS,
    [UNLOAD].priority = PRIORITY_ALWAYS,
};

static struct governor governor_with(double budget)
{
    return (struct governor){.budget = budget, .functions = functions, .window_max = WINDOW};
}

/* Each load is what the function costs while it is probed. Returns the share that was lost. */
static double run(struct governor *governor, const double loads[KINDS], uint64_t seconds)
{
    double lost = 0;
    uint64_t time = 0;
    while (time < seconds * SECOND) {
        uint64_t rest = governor_rest(governor);
        struct governor_news news = {.elapsed = rest ? rest + WINDOW : TALLY_INTERVAL,
                                     .window = rest ? WINDOW : 0};
        for (size_t i = 0; i < KINDS; i++) {
            news.steady[i] = governor->is_windowed[i] ? 0 : loads[i] * (double)news.elapsed;
            news.in_window[i] = governor->is_windowed[i] ? loads[i] * WINDOW : 0;
            news.window_cost += news.in_window[i];
            lost += news.steady[i] + news.in_window[i];
        }
        time += news.elapsed;
        governor_decide(governor, &news);
    }
    return lost / (double)time;
}

TEST(only_the_frequent_function_is_windowed_and_most_of_the_budget_is_used)
{
    static const double loads[KINDS] = {0.3, 0.001, 0.001};
    for (int percent = 1; percent <= 4; percent++) {
        struct governor governor = governor_with(percent / 100.0);
        run(&governor, loads, 20);
        double lost = run(&governor, loads, 60);
        assert_true(lost < governor.budget && lost > governor.budget / 2);
        assert_true(governor.is_windowed[LAUNCH]);
        assert_false(governor.is_windowed[COPY] || governor.is_windowed[SYNCHRONISE]);
    }
}

TEST(synchronisation_gives_way_last_and_unloading_never)
{
    struct governor governor = governor_with(0.01);
    run(&governor, (double[KINDS]){[COPY] = 0.003, [SYNCHRONISE] = 0.004}, 60);
    assert_true(governor.is_windowed[COPY] && !governor.is_windowed[SYNCHRONISE]);
    governor = governor_with(0.01);
    run(&governor, (double[KINDS]){[COPY] = 0.001, [SYNCHRONISE] = 0.2, [UNLOAD] = 0.1}, 60);
    assert_true(governor.is_windowed[SYNCHRONISE]);
    assert_false(governor.is_windowed[UNLOAD] || governor.is_windowed[COPY]);
}

TEST(a_function_that_has_gone_quiet_is_counted_exactly_again)
{
    struct governor governor = governor_with(0.01);
    run(&governor, (double[KINDS]){0.3}, 5);
    assert_true(governor.is_windowed[LAUNCH]);
    run(&governor, (double[KINDS]){0.0001}, 30);
    assert_false(governor.is_windowed[LAUNCH]);
    assert_int_equal(governor_rest(&governor), 0);
}

TEST(without_a_limit_nothing_is_windowed)
{
    struct governor governor = governor_with(1);
    assert_true(run(&governor, (double[KINDS]){0.9}, 10) > 0.89);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_frequent_function_is_windowed_and_most_of_the_budget_is_used),
        cmocka_unit_test(synchronisation_gives_way_last_and_unloading_never),
        cmocka_unit_test(a_function_that_has_gone_quiet_is_counted_exactly_again),
        cmocka_unit_test(without_a_limit_nothing_is_windowed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
