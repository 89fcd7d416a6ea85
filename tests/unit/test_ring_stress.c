/* The ring between processes: a tiny one, a writer at full speed, and readers that misbehave.
 * Every sample can be checked by itself, since its whole content follows from one number. */
#include "tests/unit/support.h"

#include "common/clock.h"
#include "viewer/analysis/monitor.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KINDS 251
#define READERS 4
#define DEADLINE (120 * SECOND)

struct shared {
    uint64_t written;
    uint64_t should_stop;
    struct {
        uint64_t read, lost;
    } readers[READERS];
};

static struct shared *shared;

static size_t depth_of(uint64_t kind)
{
    return 1 + kind % 13;
}

static uint64_t weight_of(uint64_t kind)
{
    return 1000003 + kind * 7919;
}

static void name_of(uint64_t kind, char name[64])
{
    snprintf(name, 64, "%lu-%0*lx", kind, (int)(kind % 40), kind * 0x9e3779b9);
}

static pid_t start(void (*work)(size_t), size_t argument)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setenv("CMOCKA_TEST_ABORT", "1",
               1); /* a failure must end the child, not resume the suite */
        work(argument);
        _exit(0);
    }
    return child;
}

static void write_samples(size_t unused)
{
    (void)unused;
    static char names[KINDS][64];
    static struct stack_code codes[KINDS];
    for (size_t kind = 0; kind < KINDS; kind++) {
        name_of(kind, names[kind]);
        codes[kind] =
            (struct stack_code){.name = names[kind], .file = "stress.py", .first_line = kind};
    }
    struct test_ring ring;
    test_ring_init(&ring, RING_SIZE_MIN);
    for (uint64_t seed = 0, count = 1; !ring_load(&shared->should_stop); count++) {
        uint64_t kind = next_random(&seed) % KINDS;
        struct stack_frame frames[16];
        for (size_t i = 0; i < depth_of(kind); i++)
            frames[i] = python_frame(&codes[kind], i + 1);
        test_ring_write(&ring, frames, depth_of(kind), weight_of(kind));
        ring_store(&shared->written, count);
    }
    ring_finish(ring.file.header, RING_END_JOB);
}

static const struct profile_frame *frame_of(const struct profile *profile, uint32_t node)
{
    return &profile->frames.items[profile->nodes.items[node].frame];
}

static void assert_nothing_torn(const struct feed *feed)
{
    const struct profile *profile = &feed->profile;
    assert_false(feed->is_broken);
    assert_int_equal(feed->run_table.runs.items[0]->decoder.damaged_chunks, 0);
    for (size_t id = profile->unknown_node + 1; id < profile->nodes.count; id++) {
        const struct profile_node *node = &profile->nodes.items[id];
        const struct profile_frame *frame = frame_of(profile, id),
                                   *caller = frame_of(profile, node->parent);
        const struct profile_function *function = &profile->functions.items[frame->function];
        char name[64];
        name_of(function->start, name);
        assert_string_equal(profile_text(profile, function->name), name);
        assert_int_equal(frame->offset, caller->offset + 1);
        assert_true(!node->parent || caller->function == frame->function);
    }
    uint64_t samples = 0;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        const struct profile_stack *stack = &profile->stacks.items[id];
        const struct profile_frame *frame = frame_of(profile, stack->node);
        uint64_t kind = profile->functions.items[frame->function].start;
        assert_int_equal(frame->offset, depth_of(kind));
        assert_int_equal(stack->weight % weight_of(kind), 0);
        samples += stack->weight / weight_of(kind);
    }
    assert_int_equal(samples, profile->totals.samples);
}

/* The first reader never rests, and each later one dozes for longer. */
static void read_samples(size_t index)
{
    struct feed *feed = test_ring_read();
    for (uint64_t seed = index << 32; !ring_state_has_ended(feed->state);) {
        if (index)
            usleep(next_random(&seed) % (index * index * 500));
        monitor_load(feed);
        ring_store(&shared->readers[index].lost,
                   feed->run_table.runs.items[0]->decoder.overwritten);
        ring_store(&shared->readers[index].read, feed->profile.totals.samples);
    }
    assert_nothing_torn(feed);
}

static void wait_until_grown(const uint64_t *counter, uint64_t by)
{
    uint64_t goal = ring_load(counter) + by, deadline = clock_now() + DEADLINE;
    while (ring_load(counter) < goal) {
        assert_true(clock_now() < deadline);
        usleep(50);
    }
}

static void assert_ends_well(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(late_stalled_and_lapped_readers_account_for_every_sample)
{
    const uint64_t laps = 30000; /* samples: several times what the ring holds */
    *shared = (struct shared){0};
    pid_t writer = start(write_samples, 0), readers[READERS];
    for (size_t i = 0; i < READERS; i++) {
        wait_until_grown(&shared->written, laps);
        readers[i] = start(read_samples, i);
    }
    for (int round = 0; round < 40; round++) {
        for (size_t i = 0; i < READERS; i++)
            wait_until_grown(&shared->readers[i].read, 1);
        /* Wherever the readers are caught, mid-copy too, the writer laps them all the same. */
        for (size_t i = 0; i < READERS; i++) {
            kill(readers[i], SIGSTOP);
            waitpid(readers[i], NULL, WUNTRACED);
        }
        wait_until_grown(&shared->written, laps);
        for (size_t i = 0; i < READERS; i++)
            kill(readers[i], SIGCONT);
    }
    ring_store(&shared->should_stop, 1);
    assert_ends_well(writer);
    for (size_t i = 0; i < READERS; i++) {
        assert_ends_well(readers[i]);
        assert_true(shared->readers[i].lost > laps);
        assert_int_equal(shared->readers[i].read + shared->readers[i].lost, shared->written);
    }
}

TEST(a_writer_killed_at_any_point_leaves_a_ring_that_reads)
{
    uint64_t seed = 1;
    for (int round = 0; round < 200; round++) {
        *shared = (struct shared){0};
        pid_t writer = start(write_samples, 0);
        wait_until_grown(&shared->written, 1 + next_random(&seed) % 8000);
        kill(writer, SIGKILL);
        waitpid(writer, NULL, 0);

        struct feed *feed = test_ring_read();
        assert_int_equal(feed->state, RING_CRASHED);
        assert_nothing_torn(feed);
        /* It may have died between publishing a sample and counting it here. */
        assert_in_range(feed->profile.totals.samples +
                            feed->run_table.runs.items[0]->decoder.overwritten,
                        shared->written, shared->written + 1);
        feed_destroy(feed);
    }
}

int main(void)
{
    shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_stalled_and_lapped_readers_account_for_every_sample),
        cmocka_unit_test(a_writer_killed_at_any_point_leaves_a_ring_that_reads),
    };
    return cmocka_run_group_tests(tests, rings_set_up, rings_tear_down);
}
