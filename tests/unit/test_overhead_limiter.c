/* The limiter against jobs that we only compute, so that what they would lose is known exactly. */
#include "agent/probe/overhead_limiter.h"
#include "common/clock.h"
#include "support.h"

#define WINDOW (5 * MILLISECOND)
#define STATS_INTERVAL (400 * MILLISECOND)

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

static struct overhead_limiter limiter_with(double budget)
{
    return (struct overhead_limiter){
        .budget = budget, .functions = functions, .window_max = WINDOW};
}

/* Each load is what the function costs while it is probed. Returns the share that was lost. */
static double run(struct overhead_limiter *limiter, const double loads[KINDS], uint64_t seconds)
{
    double lost = 0;
    uint64_t time = 0;
    while (time < seconds * SECOND) {
        uint64_t rest = limiter_rest(limiter);
        struct probe_costs costs = {.elapsed = rest ? rest + WINDOW : STATS_INTERVAL,
                                    .window = rest ? WINDOW : 0};
        for (size_t i = 0; i < KINDS; i++) {
            costs.steady[i] = limiter->is_windowed[i] ? 0 : loads[i] * (double)costs.elapsed;
            costs.in_window[i] = limiter->is_windowed[i] ? loads[i] * WINDOW : 0;
            costs.window_cost += costs.in_window[i];
            lost += costs.steady[i] + costs.in_window[i];
        }
        time += costs.elapsed;
        limiter_decide(limiter, &costs);
    }
    return lost / (double)time;
}

TEST(only_the_frequent_function_is_windowed_and_most_of_the_budget_is_used)
{
    static const double loads[KINDS] = {0.3, 0.001, 0.001};
    for (int percent = 1; percent <= 4; percent++) {
        struct overhead_limiter limiter = limiter_with(percent / 100.0);
        run(&limiter, loads, 20);
        double lost = run(&limiter, loads, 60);
        assert_true(lost < limiter.budget && lost > limiter.budget / 2);
        assert_true(limiter.is_windowed[LAUNCH]);
        assert_false(limiter.is_windowed[COPY] || limiter.is_windowed[SYNCHRONISE]);
    }
}

TEST(synchronisation_gives_way_last_and_unloading_never)
{
    struct overhead_limiter limiter = limiter_with(0.01);
    run(&limiter, (double[KINDS]){[COPY] = 0.003, [SYNCHRONISE] = 0.004}, 60);
    assert_true(limiter.is_windowed[COPY] && !limiter.is_windowed[SYNCHRONISE]);
    limiter = limiter_with(0.01);
    run(&limiter, (double[KINDS]){[COPY] = 0.001, [SYNCHRONISE] = 0.2, [UNLOAD] = 0.1}, 60);
    assert_true(limiter.is_windowed[SYNCHRONISE]);
    assert_false(limiter.is_windowed[UNLOAD] || limiter.is_windowed[COPY]);
}

TEST(a_function_that_has_gone_quiet_is_counted_exactly_again)
{
    struct overhead_limiter limiter = limiter_with(0.01);
    run(&limiter, (double[KINDS]){0.3}, 5);
    assert_true(limiter.is_windowed[LAUNCH]);
    run(&limiter, (double[KINDS]){0.0001}, 30);
    assert_false(limiter.is_windowed[LAUNCH]);
    assert_int_equal(limiter_rest(&limiter), 0);
}

TEST(without_a_limit_nothing_is_windowed)
{
    struct overhead_limiter limiter = limiter_with(1);
    assert_true(run(&limiter, (double[KINDS]){0.9}, 10) > 0.89);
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
