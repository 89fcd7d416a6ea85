/* Windows, intervals and the bounds on memory, against a log that is kept in full. */
#include "tests/unit/support.h"

#include "viewer/analysis/intervals.h"

#define ORIGIN (1000 * SECOND)
#define STEP (10 * MILLISECOND)
#define STEPS 200000
#define KINDS 50
#define BYTES_MAX ((size_t)256 << 10)

static uint8_t truth[STEPS]; /* what the thread was doing; odd kinds are waits */

static uint32_t node_of_kind(struct profile *profile, uint64_t kind, uint32_t parent)
{
    uint32_t function = profile_add_function(
        profile, (struct profile_function){.kind = RING_FRAME_PYTHON, .start = kind});
    return profile_add_node(
        profile, parent, profile_add_frame(profile, (struct profile_frame){.function = function}));
}

/* An empty ring, whose profile the test fills. */
static struct feed *feed_of_a_long_run(struct test_ring *ring, size_t bytes_max)
{
    test_ring_init(ring, RING_SIZE_MIN);
    ring->file.header->events |= RING_EVENT_WALL;
    ring->file.header->sampling_since = ORIGIN;
    ring_beat(ring->file.header, ORIGIN + STEPS * STEP);
    struct feed *feed = test_ring_read();
    struct profile *profile = &feed->profile;
    profile->history.bytes_max = bytes_max;
    uint32_t thread = profile_add_thread(profile, (struct profile_thread){0});
    for (uint64_t i = 0, seed = 0; i < STEPS; i++) {
        uint64_t time = ORIGIN + (i + 1) * STEP;
        truth[i] = i && next_random(&seed) % 4 ? truth[i - 1] : next_random(&seed) % KINDS;
        struct profile_stack stack = {thread, node_of_kind(profile, truth[i], 0), {0}, STEP};
        stack.activity.state = truth[i] % 2 ? RING_THREAD_SLEEPING : RING_THREAD_RUNNING;
        profile_note_time(profile, thread, time);
        if (stack.activity.state == RING_THREAD_RUNNING)
            profile_add_sample(profile, &stack, time);
        profile_add_time(profile, stack, time);
        profile_add_calls(profile, &(struct call_tally){{.thread = thread}, {.calls = 1}}, time);
        assert_true(history_bytes(&profile->history) <= bytes_max + 1024);
    }
    return feed;
}

struct tally {
    uint64_t end, total;
};

static void add_interval(struct tally *tally, const struct interval *interval)
{
    assert_true(interval->start >= tally->end);
    tally->end = interval->start + interval->duration;
    tally->total += interval->duration;
}

static void assert_window_is_right(struct analysis *analysis)
{
    const struct profile *profile = &analysis->feed->profile;
    struct window window = analysis_covered(analysis);
    uint64_t expected[KINDS] = {0}, found[KINDS] = {0}, calls = 0;
    for (uint64_t i = 0; i < STEPS; i++) {
        struct window step = {ORIGIN + i * STEP, ORIGIN + (i + 1) * STEP};
        expected[truth[i]] += window_length(window_overlap(step, window));
        calls += step.to > window.from && step.to <= window.to;
    }
    array_each (stack, &analysis->shown) {
        uint32_t function = profile->frames.items[profile->nodes.items[stack->node].frame].function;
        found[profile->functions.items[function].start] += stack->weight;
    }
    /* Coarse samples no longer say on which side of an edge the run that crosses it lies. */
    uint64_t slack = profile->history.coarseness.until ? 2 * STEP : 0;
    for (size_t kind = 0; kind < KINDS; kind++)
        assert_in_range(max_u64(found[kind], expected[kind]) - min_u64(found[kind], expected[kind]),
                        0, kind % 2 ? 0 : slack);
    assert_int_equal(
        analysis->calls.tallies.count ? analysis->calls.tallies.items->amounts.calls : 0, calls);

    struct tally tally = {.end = window.from};
    struct intervals intervals = {.analysis = analysis};
    while (intervals_next_thread(&intervals))
        array_each (interval, &intervals.list)
            add_interval(&tally, interval);
    array_deinit(&intervals.list);
    assert_in_range(tally.total, sub_sat(analysis->total, KINDS),
                    analysis->total + KINDS); /* rounding */
}

static void check_windows(size_t bytes_max, bool is_coarsened)
{
    struct test_ring ring;
    struct feed *feed = feed_of_a_long_run(&ring, bytes_max);
    struct coarseness coarseness = feed->profile.history.coarseness;
    assert_int_equal(coarseness.until != 0, is_coarsened);
    struct analysis analysis;
    test_analysis_init(&analysis, feed);
    assert_window_is_right(&analysis);
    for (uint64_t round = 0, seed = 0; round < 40; round++) {
        uint64_t from = STEPS * STEP - 1 - next_random(&seed) % (STEPS * STEP >> round % 12);
        uint64_t to = from + 1 + next_random(&seed) % (STEPS * STEP - from);
        analysis_set_time(&analysis, (struct time_range){.from = from, .to = to});
        assert_in_range(ORIGIN + from - analysis.window.from, 0,
                        ORIGIN + from < coarseness.until ? coarseness.step_size : 0);
        assert_in_range(analysis.window.to - ORIGIN - to, 0,
                        ORIGIN + to < coarseness.until ? coarseness.step_size : 0);
        assert_window_is_right(&analysis);
    }
    analysis_deinit(&analysis);
    feed_destroy(feed);
    test_ring_deinit(&ring);
}

TEST(any_window_has_exactly_its_time_and_calls)
{
    check_windows(HISTORY_BYTES_MAX, false);
}

TEST(a_bounded_history_widens_old_windows_and_keeps_their_time)
{
    check_windows(BYTES_MAX, true);
}

TEST(full_tables_stop_growing_and_lose_no_time)
{
    struct profile profile;
    profile_init(&profile);
    profile.bytes_max = BYTES_MAX;
    uint32_t thread = profile_add_thread(&profile, (struct profile_thread){0});
    uint32_t caller = node_of_kind(&profile, 0, 0);
    for (uint64_t i = 1; i <= STEPS; i++)
        profile_add_sample(
            &profile, &(struct profile_stack){thread, node_of_kind(&profile, i, caller), {0}, STEP},
            i * STEP);
    assert_true(profile_is_full(&profile));
    assert_true(profile.nodes.count + profile.functions.count + profile.stacks.count <
                BYTES_MAX / 32);
    uint64_t total = 0;
    array_each (stack, &profile.stacks)
        total += stack->weight;
    assert_int_equal(total, STEPS * STEP);
    const struct profile_stack *last = &profile.stacks.items[profile.stacks.count - 1];
    assert_int_equal(profile.nodes.items[last->node].parent, caller);
    assert_int_equal(profile.nodes.items[last->node].frame,
                     profile.nodes.items[profile.unknown_node].frame);
    profile_deinit(&profile);
}

TEST(a_lowered_rate_is_told_in_words)
{
    struct test_ring ring;
    test_ring_init(&ring, RING_SIZE_MIN);
    ring.file.header->period = SECOND / 999;
    ring.file.header->slowed_period = SECOND / 440;
    struct feed *feed = test_ring_read();
    struct health health = health_of(feed);
    AUTO_BUFFER struct buffer text = {0};
    health_add_rate(&health, &text);
    assert_string_equal(buffer_text(&text), "440 Hz (lowered from 999)");
    feed_destroy(feed);
    test_ring_deinit(&ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_window_has_exactly_its_time_and_calls),
        cmocka_unit_test(a_bounded_history_widens_old_windows_and_keeps_their_time),
        cmocka_unit_test(full_tables_stop_growing_and_lose_no_time),
        cmocka_unit_test(a_lowered_rate_is_told_in_words),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
