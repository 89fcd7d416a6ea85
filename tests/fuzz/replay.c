/* The fuzz targets as unit tests: their seeds, the inputs in found/ that once broke them, and the
 * same mutations of the seeds every time. */
#include "tests/unit/support.h"

#include "agent/poll/task_files.h"
#include "agent/process/rank.h"
#include "tests/fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#define CHANGES_MAX 3
#define STRETCH_MAX 16

static void change(struct buffer *input, uint64_t *dice)
{
    size_t words = 1;
    while (fuzz_words[words].size)
        words++;
    uint64_t kind = next_random(dice) % 6, at = next_random(dice) % (input->size + 1);
    uint8_t byte = next_random(dice) >> (kind ? 56 : 61);
    size_t from = next_random(dice) % (input->size + 1);
    size_t stretch = 1 + next_random(dice) % STRETCH_MAX;
    struct span word = fuzz_words[next_random(dice) % words];
    const struct {
        struct span added;
        size_t dropped;
    } changes[] = {
        {{&byte, 1}, 1},
        {{&byte, 1}, 1},
        {word, 1},
        {word, word.size},
        {{0}, stretch},
        {span_of(buffer_text(input) + from, min_u64(stretch, input->size - from)), 0},
    };
    size_t rest = min_u64(at + changes[kind].dropped, input->size);
    struct buffer changed = {0};
    buffer_add(&changed, buffer_text(input), at);
    buffer_add(&changed, changes[kind].added.data, changes[kind].added.size);
    buffer_add(&changed, buffer_text(input) + rest, input->size - rest);
    buffer_deinit(input);
    *input = changed;
}

/* The input stays in the scratch folder if this does not return. */
static bool run(const struct fuzz_target *target, const struct buffer *input)
{
    scratch_write("input", buffer_span(input));
    AUTO_FREE uint8_t *exact = alloc_zeroed(input->size);
    memcpy(exact, buffer_text(input), input->size);
    scratch_confine(true);
    bool is_taken = target->run(span_of(exact, input->size));
    scratch_confine(false);
    return is_taken;
}

static void run_findings(const struct fuzz_target *target)
{
    AUTO_FREE char *pattern = alloc_printf("tests/fuzz/found/%s-*", target->name);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_BUFFER struct buffer input = file_read(found.gl_pathv[i]);
        run(target, &input);
    }
    globfree(&found);
}

static void keeps_its_invariants(void **state)
{
    const struct fuzz_target *target = *state;
    struct seeds seeds = {0};
    target->make_seeds(&seeds);
    array_each (seed, &seeds.inputs)
        assert_true(run(target, seed));
    run_findings(target);
    uint64_t dice = 0, taken = 0;
    for (unsigned round = 0; round < target->rounds; round++) {
        const struct buffer *seed = &seeds.inputs.items[round % seeds.inputs.count];
        AUTO_BUFFER struct buffer input = {0};
        buffer_add(&input, seed->data, seed->size);
        for (uint64_t left = 1 + next_random(&dice) % CHANGES_MAX; left; left--)
            change(&input, &dice);
        taken += run(target, &input);
    }
    /* Mutations that were all refused, or all harmless, would have tried little. */
    assert_in_range(taken, target->rounds / 100, target->rounds - target->rounds / 100);
    seeds_deinit(&seeds);
}

/* Mutation does not reach these sizes. */
TEST(a_vast_environment_is_read_only_in_part)
{
    static const char start[] = "RANK=3\0ENDLESS=";
    assert_int_equal(truncate(scratch_write("environ", span_of(start, sizeof(start))), 1l << 40),
                     0);
    scratch_confine(true);
    assert_int_equal(rank_read(NO_PID).global, 3);
    scratch_confine(false);
}

TEST(thousands_of_groups_hide_nothing_of_a_status)
{
    AUTO_BUFFER struct buffer text = {0};
    buffer_add_string(&text, "Name:\ta\nTgid:\t7\nGroups:\t");
    for (int group = 0; group < 5000; group++)
        buffer_printf(&text, "%d ", 1000000000 + group);
    buffer_add_string(&text, "\nNSpid:\t7\t41\nx86_Thread_features:\tshstk\n"
                             "voluntary_ctxt_switches:\t3\n");
    scratch_write("status", buffer_span(&text));
    scratch_write("stat", span_of_string("7 (a) S"));
    struct task_status status;
    struct task_files files;
    task_files_init(&files, NO_PID, NO_PID);
    scratch_confine(true);
    assert_true(procfs_status(NO_PID, &status));
    assert_true(status.process == 7 && status.own_number == 41 && status.has_shadow_stack);
    assert_int_equal(task_read_switches(&files).sleeps, 3);
    scratch_confine(false);
    task_files_deinit(&files);
}

int main(void)
{
    if (access("tests/fuzz/found", R_OK) < 0) {
        perror("run this in the repository's root: tests/fuzz/found");
        return EXIT_USAGE;
    }
    fuzz_set_up();
    ARRAY(struct CMUnitTest) tests = {0};
    for (const struct fuzz_target *const *target = fuzz_targets; *target; target++)
        array_push(&tests, (struct CMUnitTest){(*target)->name, keeps_its_invariants,
                                               .initial_state = (void *)*target});
    array_push(&tests,
               (struct CMUnitTest)cmocka_unit_test(a_vast_environment_is_read_only_in_part));
    array_push(&tests,
               (struct CMUnitTest)cmocka_unit_test(thousands_of_groups_hide_nothing_of_a_status));
    int failures = _cmocka_run_group_tests("fuzz", tests.items, tests.count, NULL, NULL);
    array_deinit(&tests);
    return failures;
}
